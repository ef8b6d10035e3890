// Buttons and inputs. What the reader chooses with them is in the address.

/** @import { Changes } from "viewer/address.js" */
import { change, get, note } from "viewer/address.js";
import { html } from "viewer/dom.js";

/**
 * Switch it off with `ariaDisabled`: `disabled` would drop the keyboard's focus.
 * @param {string} label
 * @param {() => void} onClick
 */
export function button(label, onClick) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", () => element.ariaDisabled === "true" || onClick());
  return element;
}

/**
 * @template T
 * @param {string} label
 * @param {readonly T[]} choices
 * @param {(choice: T) => string} name
 * @param {(choice: T) => Changes} effect
 * @param {T} chosen
 * @param {(changes: Changes) => void} apply
 */
export function select(label, choices, name, effect, chosen = choices[0], apply = change) {
  const options = choices.map((choice) => html("option", { selected: choice === chosen }, name(choice)));
  const element = html("select", { "aria-label": label }, options);
  element.addEventListener("change", () => apply(effect(choices[element.selectedIndex])));
  return element;
}

/**
 * The choice that the address names under `key`, and the menu that changes it.
 * @template T
 * @param {string} label
 * @param {string} key
 * @param {readonly T[]} choices
 * @param {(choice: T) => string} name
 * @param {T} usual
 * @returns {[T, HTMLSelectElement | false]}
 */
export function menu(label, key, choices, name = String, usual = choices[0]) {
  const chosen = choices.find((choice) => name(choice) === get(key)) ?? usual;
  return [chosen, choices.length > 1 && select(label, choices, name, (picked) => ({ [key]: name(picked) }), chosen)];
}

/**
 * @param {string} label
 * @param {string} key
 * @param {() => void} onInput Must leave the input in place.
 */
export function search(label, key, onInput) {
  const element = html("input", { type: "search", placeholder: "Search", "aria-label": label, value: get(key) });
  element.addEventListener("input", () => {
    note({ [key]: element.value.trim() || null });
    onInput();
  });
  return element;
}

/**
 * From 0 to 100.
 * @param {string} label
 * @param {(value: number) => void} onInput
 */
export function slider(label, onInput) {
  const input = html("input", { type: "range", min: 0, max: 100, value: 0, "aria-label": label });
  input.addEventListener("input", () => onInput(input.valueAsNumber));
  return { element: html("label", {}, [label, input]), input };
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onChange
 */
export function tick(label, checked, onChange) {
  const input = html("input", { type: "checkbox", checked, "aria-label": label });
  input.addEventListener("change", () => onChange(input.checked));
  return input;
}

/**
 * Whether the address has `key`, and the box that changes it.
 * @param {string} label
 * @param {string} key
 * @returns {[boolean, HTMLElement]}
 */
export function checkbox(label, key) {
  const isOn = get(key) !== null;
  return [isOn, html("label", {}, [tick(label, isOn, (checked) => change({ [key]: checked || null })), label])];
}
