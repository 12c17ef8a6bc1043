// Buttons, fields and dialogs, and how their failures are shown.

import { may } from "./api.js";
import { fill, h } from "./dom.js";
import { explain, notice } from "./widgets.js";

const TOAST_MS = { plain: 3000, bad: 10_000 };

/** @param {Child} content @param {"plain" | "bad"} kind */
export function toast(content, kind = "plain") {
  const message = h("div", `toast ${kind}`, content);
  document.getElementById("toasts")?.replaceChildren(message);
  setTimeout(() => message.remove(), TOAST_MS[kind]);
}

/**
 * Ignores a second press while `act` is under way. It is never `disabled`, which would drop the focus.
 * @param {Child} content
 * @param {() => unknown} act
 * @param {{scope?: Api.Scope, kind?: string, key?: string, pressed?: boolean}} options
 */
export function button(content, act, { scope, kind = "", key, pressed } = {}) {
  const refusal = scope && !may(scope) && `Your token lacks the ${scope} scope.`;
  let isBusy = false;
  async function onclick() {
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

/** @param {HTMLFormElement} form */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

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

/**
 * @param {{title: string, about: Child, fields?: Child, confirm: string}} content
 * @param {(values: Record<string, string>) => Promise<unknown>} submit
 */
export function dialog({ title, about, fields, confirm }, submit) {
  const element = h("dialog", { "aria-label": title });
  element.addEventListener("close", () => element.remove());
  const buttons = [button("Close", () => element.close()), h("button", "button primary", confirm)];
  const body = form(fields, buttons, (values) => submit(values).then(() => element.close()));
  fill(element, h("h2", {}, title), h("p", "muted", about), body);
  document.body.append(element);
  element.showModal();
}
