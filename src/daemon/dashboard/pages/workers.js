// The machines that make the engine calls, on the queue's page.

import { h } from "../lib/dom.js";
import { number, plural, sentence } from "../lib/format.js";
import { byline, card, empty, notice, table } from "../lib/widgets.js";

/** @param {Api.Fleet} fleet */
export const fleetNotices = ({ problems, waiting }) => [
  problems.map((problem) => notice(sentence(problem), "bad")),
  waiting.map(({ jobs, message }) => notice([h("strong", {}, plural(jobs.length, "job")), ` ${message}.`])),
];

/** @param {Api.Fleet} fleet */
export const workersCard = ({ server, workers }) =>
  card(
    "Workers",
    server,
    workers.length === 0
      ? empty("No worker is connected", "Start one on a machine that has engines.", `tribunal worker --nats ${server}`)
      : table(workers, [
          { name: "Worker", kind: "grow", cell: (it) => [h("span", "title", it.name), byline(...engines(it))] },
          { name: "Calls", kind: "number", cell: (it) => `${number(it.running)} of ${number(it.concurrency)}` },
          { name: "Version", kind: "minor muted", cell: (it) => it.version },
        ]),
  );

/** Each engine with its models. @param {Api.Worker} worker */
const engines = ({ engines: offered }) =>
  [...new Set(offered.map(({ name }) => name))].map((name) => {
    const models = offered.filter((it) => it.name === name).map(({ model }) => model ?? "default model");
    return `${name} (${models.join(", ")})`;
  });
