// Panels and the inputs in their headings.

/** @import { Child } from "viewer/dom.js" */
import { saveSvg } from "viewer/chart/save.js";
import { html } from "viewer/dom.js";

/**
 * @param {string} title
 * @param {Child} caption Says how to read it.
 * @param {Child[]} controls
 * @param {Child | Child[]} body
 */
export function panel(title, caption, controls, body) {
  return html("section", { class: "panel", "aria-label": title }, [
    html("div", { class: "top" }, [
      html("div", { class: "heading" }, [html("h2", {}, title), caption && html("p", {}, caption)]),
      html("div", { class: "controls" }, controls),
    ]),
    html("div", { class: "body" }, body),
  ]);
}

/**
 * A panel around one chart, which is drawn again when a control changes and can be saved.
 * @param {string} title
 * @param {Child} caption
 * @param {(redraw: () => void) => Child[]} controls
 * @param {(redraw: () => void) => SVGSVGElement} draw
 */
export function chartPanel(title, caption, controls, draw) {
  let chart = draw(redraw);
  function redraw() {
    const next = draw(redraw);
    chart.replaceWith(next);
    chart = next;
  }
  return panel(title, caption, [...controls(redraw), button("Save SVG", () => saveSvg(chart, title))], chart);
}

/** @param {(string[] | false | null)[]} figures Each has a name, a value and a remark. */
export function tileRow(figures) {
  /** @param {string[]} figure */
  const tile = ([name, value, remark]) =>
    html("div", { class: "tile" }, [html("span", {}, name), html("b", {}, value), html("small", {}, remark)]);
  return html("div", { class: "tiles" }, figures.map((figure) => figure && tile(figure)));
}

/**
 * @param {string} label
 * @param {() => void} onClick
 */
export function button(label, onClick) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", onClick);
  return element;
}

/**
 * @template T
 * @param {string} label
 * @param {readonly T[]} choices
 * @param {(choice: T) => string} name
 * @param {(choice: T) => void} onChange
 * @param {T} chosen
 */
export function select(label, choices, name, onChange, chosen = choices[0]) {
  const options = choices.map((choice) => html("option", { selected: choice === chosen }, name(choice)));
  const element = html("select", { "aria-label": label }, options);
  element.addEventListener("change", () => onChange(choices[element.selectedIndex]));
  return element;
}

/** @param {(query: string) => void} onInput Gets the text in lower case. */
export function search(onInput) {
  const element = html("input", { type: "search", placeholder: "Search regions", "aria-label": "Search regions" });
  element.addEventListener("input", () => onInput(element.value.trim().toLowerCase()));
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
export function checkbox(label, checked, onChange) {
  const input = html("input", { type: "checkbox", checked });
  input.addEventListener("change", () => onChange(input.checked));
  return html("label", {}, [input, label]);
}
