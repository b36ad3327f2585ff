import { useSyncExternalStore } from "react";

/** A value outside React that components can watch. */
export function store<T>(value: T) {
  const watchers = new Set<() => void>();
  const get = () => value;
  const subscribe = (watcher: () => void) => {
    watchers.add(watcher);
    return () => void watchers.delete(watcher);
  };
  return {
    get,
    set(next: T) {
      value = next;
      for (const watcher of watchers) watcher();
    },
    use: function useValue() {
      return useSyncExternalStore(subscribe, get);
    },
  };
}
