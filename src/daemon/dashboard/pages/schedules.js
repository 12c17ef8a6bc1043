// Scheduled re-reviews, their latest batches, and snoozed findings.

import { get, send, url, withQuery } from "../lib/api.js";
import { button, dialog, field, select, toast } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { money, prose, time } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { hasEnded } from "../lib/jobs.js";
import { live } from "../lib/live.js";
import { byline, card, empty, meter, pageHeader, table } from "../lib/widgets.js";

/** @type {Record<string, string>} */
const SUBJECTS = {
  commits: "Recent commits",
  branches: "Open branches",
  runs: "Earlier runs",
  incomplete: "Runs that were refused or short of engines",
  "follow-ups": "AI-written changes that are due a second look",
  shadow: "Modules rebuilt from their cards",
};
/** @type {Record<string, string>} */
const ORIGINS = { CONFIG: "from the configuration", BUILT_IN: "built in" };

/** @param {Visit} visit */
export async function schedulesPage({ signal, reload }) {
  const add = button([icon("plus"), "New schedule"], () => edit(null, reload), { scope: "admin", kind: "primary" });
  return [
    pageHeader("Schedules", "Re-reviews that run by themselves, within a budget.", add),
    await live(signal, draw),
  ];
}

/** @returns {Promise<Api.Schedule[]>} */
const allSchedules = () => get("/v1/schedules");

/** @param {() => void} refresh */
async function draw(refresh) {
  /** @type {[Api.Schedule[], Api.Batch[], Api.Snooze[]]} */
  const [schedules, batches, snoozes] = await Promise.all([
    allSchedules(),
    get("/v1/batches", { limit: 15 }),
    get("/v1/snoozes"),
  ]);
  return [
    card(
      "Timetable",
      null,
      schedules.length > 0
        ? h(
            "ul",
            "rows",
            schedules.map((it) => scheduleRow(it, refresh)),
          )
        : empty("No schedules", "Add one to review recent commits or open branches every night."),
    ),
    card(
      "Batches",
      null,
      batches.length > 0
        ? batchTable(batches)
        : empty("No batches yet", "Each time a schedule runs, it reports here what is new, persisting and fixed."),
    ),
    snoozes.length > 0 && card("Snoozed findings", null, snoozeTable(snoozes, refresh)),
  ];
}

/** @param {Api.Schedule} schedule @param {() => void} refresh */
function scheduleRow({ name, origin, next_at: next, definition }, refresh) {
  const path = url`/v1/schedules/${name}`;
  async function run() {
    /** @type {Api.Batch} */
    const batch = await send("POST", `${path}/run`);
    location.hash = url`#/schedules/${batch.id}`;
  }
  // Read again, since the button can outlive the definition that it was drawn with.
  const change = async () => edit((await allSchedules()).find((it) => it.name === name) ?? null, refresh);
  const remove = () =>
    dialog(
      { title: `Remove ${name}?`, about: "It will not run again. Its batches and runs are kept.", confirm: "Remove" },
      () => send("DELETE", path).then(refresh),
    );
  return h(
    "li",
    "spread wrap",
    h(
      "div",
      {},
      h("strong", {}, name),
      byline(
        SUBJECTS[definition.over],
        definition.repo,
        [h("code", {}, definition.cron), ` ${definition.time_zone}`],
        next && ["next ", time(next)],
        `up to ${money(definition.budget.usd)}`,
        ORIGINS[origin],
      ),
    ),
    h(
      "div",
      "actions",
      origin === "STORE" && [
        button("Edit", change, { scope: "admin", kind: "small quiet", key: `edit ${name}` }),
        button("Remove", remove, { scope: "admin", kind: "small quiet", key: `remove ${name}` }),
      ],
      button("Run now", run, { scope: "submit", kind: "small", key: `run ${name}` }),
    ),
  );
}

/** @param {Api.Batch[]} batches */
function batchTable(batches) {
  const count = (/** @type {string} */ state) => (/** @type {Api.Batch} */ batch) =>
    batch.findings.filter((it) => it.state === state).length;
  return table(batches, [
    {
      name: "Schedule",
      kind: "grow",
      cell: (it) => [
        h("a", { class: "title", href: url`#/schedules/${it.id}` }, it.schedule),
        byline(time(it.started_at)),
      ],
    },
    {
      name: "Progress",
      kind: "muted",
      cell: ({ targets }) => {
        const ended = targets.filter(hasEnded).length;
        return [`${ended} of ${targets.length}`, meter(ended, targets.length, "Targets that have ended")];
      },
    },
    { name: "New", kind: "number", cell: count("NEW") },
    { name: "Persisting", kind: "number minor", cell: count("PERSISTING") },
    { name: "Fixed", kind: "number minor", cell: count("FIXED") },
    { name: "Spent", kind: "number minor", cell: (it) => money(it.spent.usd) },
  ]);
}

/** @param {Api.Snooze[]} snoozes @param {() => void} refresh */
const snoozeTable = (snoozes, refresh) =>
  table(snoozes, [
    { name: "Finding", kind: "grow", cell: (it) => [prose(it.title), byline(`by ${it.by}`, it.reason)] },
    { name: "Wakes", kind: "muted", cell: (it) => time(it.until) },
    {
      name: "Actions",
      kind: "end",
      cell: ({ finding, repository }) => {
        const path = withQuery(url`/v1/snoozes/${finding}`, { repository });
        return button("Wake", () => send("DELETE", path).then(refresh), { scope: "judge", kind: "small", key: path });
      },
    },
  ]);

/** Settings that the form does not show are kept. @param {Api.Schedule | null} schedule @param {() => void} onSaved */
async function edit(schedule, onSaved) {
  /** @type {Api.Repo[]} */
  const repos = await get("/v1/repos");
  const old = schedule?.definition;
  /** @param {string} name @param {string | number | undefined} value @param {import("../lib/dom.js").Attributes} [more] */
  const input = (name, value, more) => h("input", { name, value, required: true, ...more });
  const fields = [
    field("Name", input("name", schedule?.name, { readonly: Boolean(schedule), placeholder: "nightly" })),
    h(
      "div",
      "pair",
      field("Review", select("over", Object.entries(SUBJECTS), old?.over)),
      field("Repository", select("repo", [["", "All"], ...repos.map(({ name }) => [name, name])], old?.repo)),
      field("Cron pattern", input("cron", old?.cron ?? "0 3 * * *", { class: "mono" })),
      field("Time zone", input("zone", old?.time_zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone)),
      field("Most targets", input("last", old?.last ?? 20, { type: "number", min: 1 })),
      field(
        "Ask engines",
        select(
          "fresh",
          [
            ["", "Where something changed"],
            ["yes", "Always afresh"],
          ],
          old?.fresh ? "yes" : "",
        ),
      ),
      field("Budget in dollars", input("usd", old?.budget.usd ?? 20, { type: "number", min: 0, step: "any" })),
      field("Budget in calls", input("calls", old?.budget.calls ?? 500, { type: "number", min: 1 })),
    ),
  ];
  const title = schedule ? "Edit schedule" : "New schedule";
  dialog({ title, about: "The budget is for each batch.", fields, confirm: "Save" }, async (values) => {
    const { name = "", over, repo, cron, zone, last, fresh, usd, calls } = values;
    if (!schedule && (await allSchedules()).some((it) => it.name === name))
      throw new Error(`\`${name}\` exists already`);
    const budget = { usd: Number(usd), calls: Number(calls) };
    const changes = {
      over,
      repo: repo || null,
      cron,
      time_zone: zone,
      last: Number(last),
      fresh: Boolean(fresh),
      budget,
    };
    await send("PUT", url`/v1/schedules/${name}`, { ...old, ...changes });
    toast("The schedule is saved.");
    onSaved();
  });
}
