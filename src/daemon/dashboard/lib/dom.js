// Builds elements. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/** Controls and direction marks, with which code can be made to read differently from how it runs. */
const INVISIBLE = /(?![\t\n\r])[\p{Cc}\p{Bidi_Control}\u200b]/gu;

/** @param {string} character */
const codePoint = (character) => `‹U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`;

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  if (child === false || child === null || child === undefined || child === "") return [];
  return [new Text(String(child).replace(INVISIBLE, codePoint))];
}

/** @param {Element} parent @param {Child[]} children */
export function append(parent, ...children) {
  for (const node of nodes(children)) parent.append(node);
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  return build(document.createElement(tag), all, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/**
 * Like `fill`, but keeps what has not changed, so that a live page does not lose focus, a selection or a click.
 * A kept control keeps its old handler, so controls that do different things must differ in `data-key`.
 * @param {Element} parent @param {Child[]} children
 */
export function update(parent, ...children) {
  const focused = document.activeElement;
  const identity = (/** @type {Element} */ it) => it.getAttribute("data-key") ?? it.getAttribute("href");
  const key = focused && parent.contains(focused) && identity(focused);
  merge(parent, nodes(children));
  if (!key || document.activeElement === focused) return;
  const twin = [...parent.querySelectorAll("a, button")].find((it) => identity(it) === key);
  (twin instanceof HTMLElement ? twin : parent.closest("main"))?.focus({ preventScroll: true });
}

/** @param {Node} parent @param {Node[]} wanted */
function merge(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, at) => {
    const old = present[at];
    if (!old) parent.appendChild(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) merge(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  for (const old of present.slice(wanted.length)) old.remove();
}
