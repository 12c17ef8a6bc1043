// Numbers, times and names, as people read them.

import { h } from "./dom.js";

/** Stands for a value that is not known. */
export const NONE = "–";

/** @param {string} text */
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `REQUEST_CHANGES` becomes "Request changes". @param {string} name */
export const label = (name) => capital(name.toLowerCase().replaceAll("_", " "));

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number | null} ratio */
export const percent = (ratio) => (ratio === null ? NONE : `${Math.round(ratio * 100)}%`);

/** @param {number | null} usd */
export function money(usd) {
  if (usd === null) return NONE;
  return usd > 0 && usd < 0.005 ? "<$0.01" : usd.toLocaleString("en", { style: "currency", currency: "USD" });
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 ? `${seconds.toFixed(1)} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

/** @param {{path: string, line: number}} finding */
export const place = ({ path, line }) => (line > 0 ? `${path}:${line}` : path);

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

/** @param {Date} date */
function fromNow(date) {
  const minutes = (date.getTime() - Date.now()) / 60_000;
  const size = Math.abs(minutes);
  if (size < 1) return minutes > 0.1 ? "in under a minute" : "just now";
  if (size < 60) return RELATIVE.format(Math.trunc(minutes), "minute");
  if (size < 48 * 60) return RELATIVE.format(Math.round(minutes / 60), "hour");
  return RELATIVE.format(Math.round(minutes / (24 * 60)), "day");
}

/** @param {string | null} timestamp */
export function time(timestamp) {
  if (!timestamp) return NONE;
  const date = new Date(timestamp);
  return h("time", { datetime: timestamp, title: date.toLocaleString() }, fromNow(date));
}

/** Sets what stands between backticks as code. @param {string} text */
export const prose = (text) => text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** The daemon's messages are written to follow "error: ". A path at the start keeps its case. @param {string} text */
export const sentence = (text) => prose(text.replace(/^[a-z']+(?=,? |$)/, capital) + (/[.!?]$/.test(text) ? "" : "."));
