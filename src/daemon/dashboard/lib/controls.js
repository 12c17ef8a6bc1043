// Buttons, fields and dialogs, and how their failures are shown.

import { may } from "./api.js";
import { fill, h } from "./dom.js";
import { explain, notice } from "./widgets.js";

const TOAST_MS = { plain: 3000, bad: 10_000 };
const DOUBLE_CLICK = { ms: 500, pixels: 4 };

/** @type {MouseEvent | undefined} */
let lastAction;

/** @param {MouseEvent} a @param {MouseEvent} b */
const isSamePlace = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < DOUBLE_CLICK.pixels;

// Two clicks are no double click if a key or a click elsewhere came between them.
for (const type of ["keydown", "mousedown"]) {
  document.addEventListener(type, (event) => {
    if (!(event instanceof MouseEvent && lastAction && isSamePlace(event, lastAction))) lastAction = undefined;
  });
}

/** The first click can move another button under the pointer, so the second counts on no button. @param {Event} event */
function isSecondClick(event) {
  // A press of a key has no `detail`.
  if (!(event instanceof MouseEvent) || event.detail === 0) return false;
  const last = lastAction;
  lastAction = event;
  const isSoon = last !== undefined && event.timeStamp - last.timeStamp < DOUBLE_CLICK.ms;
  return event.detail > 1 || (isSoon && isSamePlace(event, last));
}

/** @param {Child} content @param {"plain" | "bad"} kind */
export function toast(content, kind = "plain") {
  const message = h("div", `toast ${kind}`, content);
  document.getElementById("toasts")?.replaceChildren(message);
  setTimeout(() => message.remove(), TOAST_MS[kind]);
}

/**
 * Ignores a second press while `act` is under way. It is never `disabled`, which would drop the focus.
 * A button with a `scope` changes something, so it takes a double click as one.
 * @param {Child} content
 * @param {() => unknown} act
 * @param {{scope?: Api.Scope, kind?: string, key?: string, pressed?: boolean}} options
 */
export function button(content, act, { scope, kind = "", key, pressed } = {}) {
  const refusal = scope && !may(scope) && `Your token lacks the ${scope} scope.`;
  let isBusy = false;
  /** @param {Event} event */
  async function onclick(event) {
    if (scope && isSecondClick(event)) return;
    if (refusal) return toast(refusal, "bad");
    if (isBusy) return;
    isBusy = true;
    try {
      await act();
    } catch (error) {
      toast(explain(error), "bad");
    } finally {
      isBusy = false;
    }
  }
  const state = { "aria-disabled": refusal && "true", "aria-pressed": pressed?.toString(), title: refusal };
  return h("button", { type: "button", class: `button ${kind}`, "data-key": key, onclick, ...state }, content);
}

/** @param {string} name @param {HTMLElement} control @param {Child} [help] */
export const field = (name, control, help) =>
  h("label", "field", h("span", {}, name), control, help && h("small", "muted", help));

/**
 * A chosen value that is not among the choices is added, so that the form does not lose it.
 * @param {string} name @param {string[][]} choices Pairs of value and text. @param {string | null} [chosen]
 */
export function select(name, choices, chosen) {
  const all = chosen && !choices.some(([value]) => value === chosen) ? [...choices, [chosen, chosen]] : choices;
  const options = all.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name }, options);
}

/** @param {string} name @param {Child} text */
export const checkbox = (name, text) =>
  h("label", "checkbox", h("input", { name, type: "checkbox" }), h("span", {}, text));

/** One-line values are trimmed. A text area's is not, since spaces count in a diff. @param {HTMLFormElement} form */
export const valuesOf = (form) =>
  Object.fromEntries(
    [...new FormData(form)].map(([name, value]) => {
      const isVerbatim = form.elements.namedItem(name) instanceof HTMLTextAreaElement;
      return [name, isVerbatim ? String(value) : String(value).trim()];
    }),
  );

/** @param {HTMLFormElement} form @param {Record<string, string>} values */
export function setValues(form, values) {
  for (const [name, value] of Object.entries(values)) {
    const control = form.elements.namedItem(name);
    if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = Boolean(value);
    else if (control) Object.assign(control, { value });
  }
}

/**
 * A form that keeps what was typed, and shows the error, when `submit` fails.
 * @param {Child} fields @param {Child} buttons @param {(values: Record<string, string>) => Promise<unknown>} submit
 */
export function form(fields, buttons, submit) {
  const problem = h("div", { role: "alert" });
  const element = h("form", { class: "form", onsubmit }, fields, problem, h("div", "actions", buttons));
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    await submit(valuesOf(element)).catch((error) => fill(problem, notice(explain(error), "bad")));
    element.ariaBusy = null;
  }
  return element;
}

/** What was typed into dialogs and not sent. A diff may hold a secret, so it stays in this tab's memory. */
export const drafts = new Map();

/**
 * With a `draft` key, what is typed outlasts closing the dialog and the end of the session.
 * @param {{title: string, about: Child, fields?: Child, confirm: string, draft?: string}} content
 * @param {(values: Record<string, string>) => Promise<unknown>} submit
 */
export function dialog({ title, about, fields, confirm, draft }, submit) {
  const element = h("dialog", { "aria-label": title });
  element.addEventListener("close", () => element.remove());
  function finish() {
    drafts.delete(draft);
    element.close();
  }
  const buttons = [
    drafts.has(draft) && button("Discard the draft", finish, { kind: "quiet" }),
    button("Close", () => element.close()),
    h("button", "button primary", confirm),
  ];
  const body = form(fields, buttons, (values) => submit(values).then(finish));
  if (draft) {
    setValues(body, drafts.get(draft) ?? {});
    body.addEventListener("input", () => drafts.set(draft, valuesOf(body)));
  }
  fill(element, h("h2", {}, title), h("p", "muted", about), body);
  document.body.append(element);
  element.showModal();
}
