// SVG charts. Horizontal positions are in per cent, so a chart fits its box while its text keeps its size.

import { h, svg } from "./dom.js";
import { percent } from "./format.js";
import { table } from "./widgets.js";

const TOP = 10;
const BOTTOM = 140;
const HEIGHT = 164;

/** @typedef {{day: string, value: number | null}} Point */
/** @typedef {{name: string, points: Point[], format: (value: number | null) => string}} Series */

/** @param {string} day */
const shortDate = (day) => new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {number} at @param {Point[]} points */
const across = (at, points) => `${((at + 0.5) / points.length) * 100}%`;

/** @param {number} share Of the axis. */
const up = (share) => BOTTOM - share * (BOTTOM - TOP);

/** Ratios from 0 to 1, with a dashed line at `mark`. @param {Series} series @param {number} mark */
export function lineChart(series, mark) {
  const known = series.points.flatMap(({ value }, at) =>
    value === null ? [] : [{ x: across(at, series.points), y: up(value) }],
  );
  const lines = known.map((to, at) => {
    const from = known[at - 1];
    return from && svg("line", { class: "line", x1: from.x, y1: from.y, x2: to.x, y2: to.y });
  });
  const dots = known.map(({ x, y }) => svg("circle", { class: "dot", cx: x, cy: y, r: 3 }));
  return frame(series, 1, [svg("line", { class: "mark", x2: "100%", y1: up(mark), y2: up(mark) }), lines, dots]);
}

/** @param {Series} series @param {number} least The axis goes at least this high. */
export function barChart(series, least) {
  const most = Math.max(least, ...series.points.map(({ value }) => value ?? 0));
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = Math.ceil(most / unit / 2) * 2 * unit;
  const slot = 100 / series.points.length;
  const bars = series.points.map(({ value }, at) => {
    const y = up((value ?? 0) / top);
    return svg("rect", {
      class: "bar",
      x: `${(at + 0.15) * slot}%`,
      width: `${slot * 0.7}%`,
      y,
      height: BOTTOM - y,
      rx: 2,
    });
  });
  return frame(series, top, bars);
}

/** Axes and tooltips around `marks`, and the same figures as a table. @param {Series} series @param {number} top @param {Child} marks */
function frame({ name, points, format }, top, marks) {
  const grid = [0, 0.5, 1].map((share) => [
    svg("line", { class: "grid", x2: "100%", y1: up(share), y2: up(share) }),
    svg("text", { x: -8, y: up(share) + 4, "text-anchor": "end" }, format(share * top)),
  ]);
  const dates = ["start", "middle", "end"].map((anchor, at) => {
    const point = points[Math.round((at * (points.length - 1)) / 2)];
    return point && svg("text", { x: `${at * 50}%`, y: HEIGHT - 4, "text-anchor": anchor }, shortDate(point.day));
  });
  const slot = 100 / points.length;
  const tips = points.map(({ day, value }, at) =>
    svg(
      "rect",
      { class: "tip", x: `${at * slot}%`, width: `${slot}%`, y: TOP, height: BOTTOM - TOP },
      svg("title", {}, `${shortDate(day)}: ${format(value)}`),
    ),
  );
  const figures = table(points.filter(({ value }) => value !== null).reverse(), [
    { name: "Day (UTC)", cell: ({ day }) => shortDate(day) },
    { name, kind: "number", cell: ({ value }) => format(value) },
  ]);
  const description = `${name} by day. The table below has the figures.`;
  return h(
    "figure",
    "chart",
    svg("svg", { height: HEIGHT, role: "img", "aria-label": description }, grid, dates, marks, tips),
    h("details", {}, h("summary", {}, "Show as a table"), figures),
  );
}

/** A score within its interval, on a scale from 0 to 1. @param {number} score @param {[number, number]} interval */
export function intervalChart(score, [low, high]) {
  const description = `95% interval from ${percent(low)} to ${percent(high)}`;
  return svg(
    "svg",
    { class: "interval", height: 16, role: "img", "aria-label": description },
    svg("title", {}, description),
    svg("line", { class: "grid", x2: "100%", y1: 8, y2: 8 }),
    svg("rect", { x: `${low * 100}%`, width: `${(high - low) * 100}%`, y: 4, height: 8, rx: 4 }),
    svg("circle", { class: "dot", cx: `${score * 100}%`, cy: 8, r: 5 }),
  );
}
