// Trades a token for a session.

import { ApiError, signIn } from "../lib/api.js";
import { field, form } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { prose } from "../lib/format.js";
import { notice } from "../lib/widgets.js";

/** @param {() => void} onSignedIn @param {string} [note] */
export function signInPage(onSignedIn, note) {
  const input = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  /** @param {Record<string, string>} values */
  async function submit({ token = "" }) {
    await signIn(token).catch((error) => {
      input.select();
      // The daemon's own advice is about headers, and is meant for programs.
      throw error instanceof ApiError && error.status === 401 ? new Error("that token is wrong or revoked") : error;
    });
    onSignedIn();
  }
  return h(
    "main",
    "sign-in",
    h("img", { src: "/assets/icon.svg", alt: "" }),
    h("h1", {}, "Sign in to Tribunal"),
    h(
      "div",
      "card",
      note && notice(note),
      form(field("Token", input), h("button", "button primary", "Sign in"), submit),
    ),
    h(
      "p",
      "muted",
      prose(
        "`tribunal token` issues tokens. The first one is `TRIBUNAL_TOKEN`, or is in the file that `tribunal serve` names when it starts.",
      ),
    ),
  );
}
