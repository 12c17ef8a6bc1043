// Every stored run, with filters.

import { get, url } from "../lib/api.js";
import { button, field, select, toast, valuesOf } from "../lib/controls.js";
import { h, update } from "../lib/dom.js";
import { label, money, percent, plural, time } from "../lib/format.js";
import { filters, repositories } from "../lib/repositories.js";
import { badge, byline, empty, explain, pageHeader, table } from "../lib/widgets.js";

const VERDICTS = ["APPROVE", "NEEDS_HUMAN", "REQUEST_CHANGES", "BLOCK", "REFUSED"];

/** @param {Visit} visit */
export async function runsPage({ query }) {
  const names = await repositories();
  const results = h("div", "card");
  const form = filters(
    () => load([]).catch((error) => toast(explain(error), "bad")),
    field(
      "Search",
      h("input", { name: "q", type: "search", placeholder: "Description or run id", value: query.get("q") }),
    ),
    field("Repository", select("repository", [["", "All"], ...names], query.get("repository"))),
    field("Verdict", select("verdict", [["", "All"], ...VERDICTS.map((it) => [it, label(it)])], query.get("verdict"))),
  );
  let latestRequest = 0;

  /** @param {Api.Summary[]} shown @param {number} [before] */
  async function load(shown, before) {
    const request = ++latestRequest;
    const values = valuesOf(form);
    /** @type {Api.Page<Api.Summary>} */
    const { items, next } = await get("/v1/runs", { ...values, before });
    if (request !== latestRequest) return;
    const runs = [...shown, ...items];
    if (runs.length === 0) return update(results, nothing(Object.values(values).some(Boolean)));
    const more =
      next !== null && button("Show older runs", () => load(runs, next), { kind: "small", key: `older ${request}` });
    update(
      results,
      runTable(runs, names),
      h("footer", "spread", h("span", { class: "muted", role: "status" }, plural(runs.length, "run")), more),
    );
    if (before !== undefined) results.querySelectorAll("a")[shown.length]?.focus();
  }

  await load([]);
  return [pageHeader("Runs", "Every review in the store, from the daemon and from the command line."), form, results];
}

/** @param {boolean} isFiltered */
const nothing = (isFiltered) =>
  isFiltered
    ? empty("No run matches", ["Try other words, or ", h("a", { href: "#/runs" }, "clear the filters"), "."])
    : empty("No runs yet", "Review a change, and it will be listed here.", "tribunal review");

/** @param {Api.Summary[]} runs @param {Map<string, string>} names */
const runTable = (runs, names) =>
  table(runs, [
    {
      name: "Change",
      kind: "grow",
      cell: (run) => [
        h("a", { class: "title", href: url`#/runs/${run.run}` }, run.description),
        byline(names.get(run.repository) ?? run.repository, time(run.started_at), run.simulated && "simulated"),
      ],
    },
    { name: "Verdict", cell: (run) => badge(run.verdict) },
    { name: "Findings", kind: "number minor", cell: (run) => run.findings },
    { name: "Held", kind: "number minor", cell: (run) => run.held },
    { name: "SNR", kind: "number minor", cell: (run) => percent(run.snr.ratio) },
    { name: "Cost", kind: "number minor", cell: (run) => money(run.usd) },
  ]);
