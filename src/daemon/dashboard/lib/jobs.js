// How a job is shown and steered, in the queue and on its own page.

import { send, url } from "./api.js";
import { button, toast } from "./controls.js";
import { h } from "./dom.js";
import { label } from "./format.js";
import { badge } from "./widgets.js";

const STAGES = ["SCOPE", "RUBRIC", "FAN-OUT", "NORMALIZE", "CLUSTER", "GROUND", "ARBITRATE", "FILTER", "VERDICT"];

/** @param {{state: Api.JobState}} job */
export const hasEnded = ({ state }) => state !== "QUEUED" && state !== "RUNNING";

/** @param {{state: Api.JobState, verdict: string | null, waiting_until?: string | null}} job */
export const outcome = (job) => badge(job.verdict ?? (job.waiting_until ? "WAITING" : job.state));

/** @param {Api.Progress} progress */
export function progress({ stage, engines }) {
  const reached = STAGES.indexOf(stage);
  const steps = STAGES.map((name, at) =>
    h("li", { class: at < reached && "passed", "aria-current": at === reached && "step" }, label(name)),
  );
  const calls = Object.entries(engines).map(([name, state]) => badge(state, `${name}: ${state.toLowerCase()}`));
  return [h("ol", { class: "stages", "aria-label": "Stages" }, steps), h("div", "actions", calls)];
}

/** Cancel or retry, whichever applies. @param {Api.Job} job @param {() => void} refresh */
export function jobButton(job, refresh) {
  if (job.state === "DONE" || (job.batch && hasEnded(job))) return null;
  const [text, method, path, done] = hasEnded(job)
    ? ["Retry", "POST", url`/v1/reviews/${job.id}/retry`, "Queued again."]
    : ["Cancel", "DELETE", url`/v1/reviews/${job.id}`, "Cancelled."];
  async function act() {
    await send(method, path);
    toast(done);
    refresh();
  }
  return button(text, act, { scope: "submit", kind: "small", key: `${text} ${job.id}` });
}
