/**
 * Server-sent events that survive a dropped connection, and say so meanwhile.
 *
 * A browser has six connections to a server for all its tabs, so a hidden tab closes its streams and catches up later.
 */

import { store } from "../ui/store";
import { checkSession } from "./client";

const RETRY_MS = 1000;
const SILENCE_MS = 25_000; // The server pings every 10 s.

export const droppedStreams = store(0);

type Listeners<Events> = { [Name in keyof Events]: (data: Events[Name]) => void };

/** `address` is asked again at each connection, to go on after the last event. Returns the function that stops. */
export function follow<Events>(address: () => string, listeners: Listeners<Events>, onDrop?: () => void): () => void {
  const stopping = new AbortController();
  let source: EventSource | undefined;
  let timer: number | undefined;
  let dropped = false;

  function mark(now: boolean) {
    droppedStreams.set(droppedStreams.get() + Number(now) - Number(dropped));
    dropped = now;
  }
  function after(delay: number, action: () => void) {
    clearTimeout(timer);
    timer = window.setTimeout(action, delay);
  }
  function close() {
    source?.close();
    clearTimeout(timer);
  }
  function drop() {
    close();
    mark(true);
    after(RETRY_MS, connect);
    void checkSession();
    onDrop?.();
  }
  function stop() {
    close();
    mark(false);
    stopping.abort();
  }
  function connect() {
    close();
    if (document.hidden) return;
    source = new EventSource(address());
    after(SILENCE_MS, drop);
    source.onopen = () => mark(false);
    source.onerror = drop;
    source.addEventListener("end", stop);
    for (const [name, listen] of Object.entries<(data: never) => void>({ ping() {}, ...listeners })) {
      source.addEventListener(name, (event) => {
        after(SILENCE_MS, drop);
        listen(JSON.parse(event.data) as never);
      });
    }
  }

  document.addEventListener("visibilitychange", connect, stopping);
  window.addEventListener("offline", drop, stopping);
  connect();
  return stop;
}
