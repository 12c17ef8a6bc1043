// The icons, drawn inline.

import { svg } from "./dom.js";

/** Strokes on a grid of 16. */
const PATHS = {
  queue: "M1.5 8h3l2-5 3 10 2-5h3",
  runs: "M6 4h8M6 8h8M6 12h8M2.5 4h.01M2.5 8h.01M2.5 12h.01",
  insights: "M2 2v12h12M5.5 11V8M9 11V4.5M12.5 11V6.5",
  schedules: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12M8 5v3l2 1.5",
  calibration: "M2 5h7m3 0h2M2 11h2m3 0h7M9 3v4M7 9v4",
  theme: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7",
  leave: "M6 2.5H3v11h3M10.5 5l3 3-3 3M13.5 8h-7",
  check: "M3 8.5l3.2 3.2L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  dash: "M4 8h8",
  plus: "M8 3v10M3 8h10",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5h.01",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
