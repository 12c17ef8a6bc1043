// Keeps part of a page current.

import { h, update } from "./dom.js";
import { explain, notice } from "./widgets.js";

/** A busy queue sends hundreds of events a second; they share one refresh. */
const GATHER_MS = 250;
/** Other processes on the same store send no events. */
const POLL_MS = 5000;

/**
 * Draws now, and again whenever a job moves. `draw` is given a function that asks for a redraw.
 * @param {AbortSignal} signal @param {(refresh: () => void) => Promise<Child>} draw
 */
export async function live(signal, draw) {
  const problem = h("div", { role: "alert" });
  const content = h("div", "stack");
  let isWanted = false;
  let isDrawing = false;

  async function refresh() {
    isWanted = true;
    if (isDrawing) return;
    isDrawing = true;
    while (isWanted && !signal.aborted) {
      isWanted = false;
      try {
        update(content, await draw(refresh));
        update(problem);
      } catch (error) {
        update(problem, notice([explain(error), " Trying again."], "bad"));
      }
      await new Promise((resolve) => setTimeout(resolve, GATHER_MS));
    }
    isDrawing = false;
  }

  update(content, await draw(refresh));
  if (!signal.aborted) watch(signal, refresh);
  return h("div", "stack", problem, content);
}

/** @param {AbortSignal} signal @param {() => void} onChange */
function watch(signal, onChange) {
  /** @type {EventSource | undefined} */
  let events;
  // A browser allows six connections to a host, so a hidden tab gives up its own.
  function connect() {
    events?.close();
    if (document.hidden || signal.aborted) return;
    events = new EventSource("/v1/events");
    for (const name of ["open", "error", "state", "progress"]) events.addEventListener(name, onChange);
  }
  const poll = setInterval(() => {
    if (events?.readyState === EventSource.CLOSED) connect();
    else if (!document.hidden) onChange();
  }, POLL_MS);
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", () => {
    clearInterval(poll);
    events?.close();
  });
  connect();
}
