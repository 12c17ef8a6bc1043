// One firing of a schedule: its progress, and what is new, persisting and fixed.

import { get, send, url } from "../lib/api.js";
import { button, dialog, field, select, toast } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { label, money, place, plural, prose, sentence, time } from "../lib/format.js";
import { hasEnded, outcome } from "../lib/jobs.js";
import { live } from "../lib/live.js";
import { backLink, badge, byline, card, empty, meter, notice, pageHeader, stats, table } from "../lib/widgets.js";

const STATES = { NEW: "since the last review", PERSISTING: "reported before", FIXED: "no longer there" };
const SNOOZE_LENGTHS = [
  ["7d", "A week"],
  ["30d", "30 days"],
  ["90d", "90 days"],
];

/** @param {Visit} visit */
export const batchPage = ({ id, signal }) =>
  live(signal, async (refresh) => {
    const path = url`/v1/batches/${id}`;
    /** @type {[Api.Batch, Api.Snooze[]]} */
    const [batch, snoozes] = await Promise.all([get(path), get("/v1/snoozes")]);
    const { targets, findings, spent, budget, finished_at: finished } = batch;
    const ended = targets.filter(hasEnded).length;
    const cancel = () => send("DELETE", path).then(refresh);
    return [
      backLink("#/schedules", "Schedules"),
      pageHeader(
        batch.schedule,
        byline(["started ", time(batch.started_at)], finished && ["finished ", time(finished)]),
        !finished && button("Cancel the rest", cancel, { scope: "submit", key: "cancel" }),
      ),
      h(
        "div",
        "stack",
        batch.notes.map((note) => notice(sentence(note))),
      ),
      stats([
        {
          name: "Progress",
          value: `${ended} of ${targets.length}`,
          note: meter(ended, targets.length, "Targets that have ended"),
        },
        ...Object.entries(STATES).map(([state, note]) => ({
          name: label(state),
          value: findings.filter((it) => it.state === state).length,
          note,
        })),
        {
          name: "Spent",
          value: money(spent.usd),
          note: byline(`of ${money(budget.usd)}`, `${spent.calls} of ${plural(budget.calls, "call")}`),
        },
      ]),
      card(
        "Findings",
        null,
        findings.length > 0
          ? findingTable(findings, snoozes, refresh)
          : empty(
              finished ? "No findings" : "No findings so far",
              "Findings are listed here as each target is reviewed.",
            ),
      ),
      card(
        "Targets",
        null,
        targets.length === 0
          ? empty("Nothing to review", "No commit, branch or run matched this schedule.")
          : table(targets, [
              {
                name: "Change",
                kind: "grow",
                cell: (it) => [
                  h("a", { class: "title", href: url`#/runs/${it.job}` }, it.description),
                  byline(it.note && sentence(it.note)),
                ],
              },
              { name: "State", cell: outcome },
            ]),
      ),
    ];
  });

/** @param {Api.BatchFinding[]} findings @param {Api.Snooze[]} snoozes @param {() => void} refresh */
function findingTable(findings, snoozes, refresh) {
  /** @param {Api.BatchFinding} finding */
  const isSnoozed = ({ id, repository }) => snoozes.some((it) => it.finding === id && it.repository === repository);
  return table(findings, [
    { name: "Severity", kind: "minor", cell: (it) => badge(it.severity) },
    {
      name: "Finding",
      kind: "grow",
      cell: (it) => [
        h("a", { class: "title", href: url`#/runs/${it.run}?finding=${it.id}` }, prose(it.title)),
        byline(h("span", "mono", place(it))),
      ],
    },
    { name: "State", cell: (it) => badge(it.state !== "FIXED" && isSnoozed(it) ? "SNOOZED" : it.state) },
    {
      name: "Actions",
      kind: "end",
      cell: (it) =>
        it.state !== "FIXED" &&
        !isSnoozed(it) &&
        button("Snooze", () => snooze(it, refresh), { scope: "judge", kind: "small", key: `${it.run} ${it.id}` }),
    },
  ]);
}

/** @param {Api.BatchFinding} finding @param {() => void} refresh */
function snooze({ id, repository }, refresh) {
  const fields = [
    field("For", select("length", SNOOZE_LENGTHS)),
    field("Reason", h("input", { name: "reason" }), "Optional."),
  ];
  const about = "Batches stop announcing it for a while. No verdict changes.";
  dialog({ title: "Snooze this finding", about, fields, confirm: "Snooze" }, async ({ length, reason }) => {
    await send("POST", "/v1/snoozes", { finding: id, repository, for: length, reason: reason || null });
    toast("The finding is snoozed.");
    refresh();
  });
}
