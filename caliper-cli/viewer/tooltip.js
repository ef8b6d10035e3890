// The one tooltip of the page.

import { html } from "viewer/dom.js";

/** @typedef {{title: string, detail?: string | null, facts: ([string, string] | false)[]}} Tip */

const GAP = 14;
const box = html("div", { class: "tooltip", role: "tooltip", hidden: true });
document.body.append(box);
addEventListener("pointerdown", hideTooltip, { capture: true });

export function hideTooltip() {
  box.hidden = true;
}

/**
 * @param {SVGElement} element
 * @param {(event: PointerEvent) => Tip} describe
 */
export function withTooltip(element, describe) {
  // A finger does not hover.
  for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) element.addEventListener(type, (event) => showTooltip(describe(event), event));
  element.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || hideTooltip());
  return element;
}

/** @param {Tip["facts"]} facts */
export const factList = (facts) => html("dl", {}, facts.flatMap((fact) => (fact ? [html("dt", {}, fact[0]), html("dd", {}, fact[1])] : [])));

/**
 * @param {Tip} tip
 * @param {PointerEvent} event
 */
export function showTooltip({ title, detail, facts }, { clientX, clientY }) {
  box.replaceChildren(html("strong", {}, title), html("p", {}, detail), factList(facts));
  box.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = box;
  const left = clientX + GAP + width > innerWidth ? clientX - GAP - width : clientX + GAP;
  const top = clientY + GAP + height > innerHeight ? clientY - GAP - height : clientY + GAP;
  box.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}
