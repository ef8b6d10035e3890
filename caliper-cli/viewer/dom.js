// Builds elements. Strings become text nodes.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined>} Attributes
 * @typedef {Node | string | false | null | undefined} Child
 */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes Those that are false, null or undefined are left out.
 * @param {Child | Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of Array.isArray(children) ? children : [children]) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child | Child[]} children
 */
export function html(tag, attributes = {}, children = []) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child | Child[]} children
 */
export function svg(tag, attributes = {}, children = []) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Gives the keyboard back to the control that `redraw` replaces, or else to the open tab.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement || focused instanceof SVGElement) || focused === document.body) return redraw();
  /** @param {HTMLElement | SVGElement} element */
  const name = (element) => `${element.closest("section")?.ariaLabel} ${element.dataset.key ?? element.ariaLabel ?? element.textContent}`;
  const wanted = name(focused);
  const alike = () => [.../** @type {NodeListOf<HTMLElement | SVGElement>} */ (document.querySelectorAll(focused.localName))].filter((each) => name(each) === wanted);
  const position = alike().indexOf(focused);
  redraw();
  if (!focused.isConnected) (alike()[position] ?? document.querySelector("nav [aria-current]"))?.focus({ preventScroll: true });
}

/** Pixels inside a panel. */
export function panelWidth() {
  const [EDGES, NARROWEST] = [42, 480];
  return Math.max((document.querySelector("main")?.clientWidth ?? 0) - EDGES, NARROWEST);
}
