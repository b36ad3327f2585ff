import { type ComponentType, useEffect } from "react";
import { Loading } from "./Notices";
import { store } from "./store";

/** A component whose code is fetched when it is first shown. React's own `lazy` would hold it back for 300 ms. */
export function onDemand<Props extends object>(fetch: () => Promise<{ default: ComponentType<Props> }>) {
  const outcome = store<{ default?: ComponentType<Props>; error?: unknown }>({});
  const load = () => void fetch().then(outcome.set, (error) => outcome.set({ error }));
  function OnDemand(props: Props) {
    const { default: Loaded, error } = outcome.use();
    useEffect(load, []);
    if (error) throw error;
    return Loaded ? <Loaded {...props} /> : <Loading />;
  }
  return Object.assign(OnDemand, { load });
}
