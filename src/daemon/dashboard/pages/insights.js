// Whom to believe, and how reviews have gone over time.

import { get } from "../lib/api.js";
import { barChart, intervalChart, lineChart } from "../lib/charts.js";
import { field, select, toast, valuesOf } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { money, number, percent, plural } from "../lib/format.js";
import { chooseRepository, filters } from "../lib/repositories.js";
import { badge, byline, card, empty, explain, pageHeader, table } from "../lib/widgets.js";

const PERIODS = ["7", "30", "90", "365"].map((days) => [days, `Last ${days} days`]);
const LOW_SNR = 0.4;
const PRECISION_TARGET = 0.7;

/** @param {Visit} visit */
export async function insightsPage({ query }) {
  const { picker } = await chooseRepository(query);
  const content = h("div", "stack");
  const form = filters(
    () => load().catch((error) => toast(explain(error), "bad")),
    picker,
    field("Charts", select("days", PERIODS, query.get("days") ?? "30")),
  );
  let latestRequest = 0;

  async function load() {
    const request = ++latestRequest;
    const { repository, days } = valuesOf(form);
    /** @type {[Api.TrustReport, Api.Day[]]} */
    const [trust, series] = await Promise.all([
      get("/v1/trust", { repository }),
      get("/v1/series", { repository, days }),
    ]);
    if (request === latestRequest) fill(content, trustCards(trust), charts(series));
  }

  await load();
  return [pageHeader("Insights", "How good the reviews are, what they cost, and whom to believe.", form), content];
}

/** @param {Api.Day[]} days */
function charts(days) {
  /** @param {string} name @param {(day: Api.Day) => number | null} pick @param {(value: number | null) => string} format */
  const series = (name, pick, format) => ({
    name,
    format,
    points: days.map((it) => ({ day: it.day, value: pick(it) })),
  });
  /** @param {(day: Api.Day) => number | null} pick */
  const total = (pick) => days.reduce((sum, day) => sum + (pick(day) ?? 0), 0);
  const [runs, judged, usd] = [total((it) => it.runs), total((it) => it.judged), total((it) => it.usd)];
  return h(
    "div",
    "columns",
    card(
      "Signal to noise",
      `Dashed: a warning below ${percent(LOW_SNR)}`,
      days.some((it) => it.snr !== null)
        ? lineChart(
            series("Signal to noise", (it) => it.snr, percent),
            LOW_SNR,
          )
        : empty("No claims in this period", "This is the share of the engines' claims that were worth reporting."),
    ),
    card(
      "Precision",
      `Dashed: the target, ${percent(PRECISION_TARGET)}`,
      judged > 0
        ? lineChart(
            series("Precision", (it) => it.precision, percent),
            PRECISION_TARGET,
          )
        : empty("Nothing judged in this period", "This is the share of judged findings that were useful."),
    ),
    card(
      "Spend",
      `${money(usd)} in all`,
      usd > 0
        ? barChart(
            series("Spend", (it) => it.usd, money),
            0.02,
          )
        : empty("No known spend in this period", "Only calls whose price is known are counted."),
    ),
    card(
      "Runs",
      byline(
        plural(runs, "run"),
        plural(
          total((it) => it.findings),
          "finding",
        ),
      ),
      runs > 0
        ? barChart(
            series(
              "Runs",
              (it) => it.runs,
              (value) => number(value ?? 0),
            ),
            2,
          )
        : empty("No runs in this period", "Simulated runs are not counted."),
    ),
  );
}

/** @param {Api.TrustReport} trust */
function trustCards({ engines, checks, gaps }) {
  const legend = "Dot: the score. Band: its 95% interval.";
  const advice = [
    "Open ",
    h("a", { href: "#/runs" }, "a run"),
    " and mark its findings as useful or wrong. Tribunal learns from that whom to believe.",
  ];
  return [
    card(
      "Trust in engines",
      engines.length > 0 && legend,
      engines.length > 0 ? trustTable("Engine", engines) : empty("No judgments yet", advice),
    ),
    checks.length > 0 && card("Trust in checks", legend, trustTable("Check", checks)),
    gaps.length > 0 &&
      card(
        "Gaps",
        "Missed, and nothing is there to catch it",
        h(
          "ul",
          "rows",
          gaps.map((gap) => h("li", {}, gap)),
        ),
      ),
  ];
}

/** @param {string} name @param {Api.Trust[]} rows */
const trustTable = (name, rows) =>
  table(rows, [
    {
      name,
      kind: "subject",
      cell: ({ name, trend, categories = [] }) => [
        h("div", "actions", h("strong", {}, name), trend && badge(trend)),
        byline(...categories.map((it) => `${it.name} ${percent(it.score)}`)),
      ],
    },
    { name: "Trust", kind: "number", cell: ({ score }) => h("strong", {}, percent(score)) },
    { name: "From 0 to 100%", kind: "plot", cell: ({ score, interval }) => intervalChart(score, interval) },
    { name: "Right", kind: "number minor", cell: ({ correct }) => number(correct) },
    { name: "Wrong", kind: "number minor", cell: ({ incorrect }) => number(incorrect) },
  ]);
