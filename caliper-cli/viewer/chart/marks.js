// The pieces that charts are made of. Colours are CSS variables, so a new theme needs no redraw.

/** @import { Attributes, Child } from "viewer/dom.js" */
import { html, svg } from "viewer/dom.js";
import { shortened, textWidth } from "viewer/names.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/**
 * @param {string} label What a screen reader calls it.
 * @param {number} width
 * @param {number} height
 * @param {Child[]} marks
 */
export function chart(label, width, height, marks) {
  return svg("svg", { class: "chart", role: "group", "aria-label": label, viewBox: `0 0 ${width} ${height}`, width }, marks);
}

/**
 * @param {Box} box
 * @param {string} fill
 * @param {Attributes} attributes
 */
export function rect(box, fill, attributes = {}) {
  return svg("rect", { ...box, style: `fill: ${fill}`, ...attributes });
}

/**
 * Text whose middle is at the height `y`.
 * @param {number} x
 * @param {number} y
 * @param {string} text
 * @param {"start" | "middle" | "end"} anchor
 * @param {"" | "faint" | "strong"} tone
 */
export function label(x, y, text, anchor = "start", tone = "") {
  return svg("text", { x, y: y + 4, "text-anchor": anchor, class: tone }, text);
}

/**
 * Swatches with their names, in lines that wrap at `width`.
 * @param {number} left
 * @param {number} top
 * @param {number} width
 * @param {[name: string, colour: string][]} entries
 */
export function legend(left, top, width, entries) {
  const LINE = 20;
  let [x, y] = [0, top];
  const texts = shortened(entries.map(([name]) => name), width / 2);
  const marks = entries.flatMap(([, colour], entry) => {
    const text = texts[entry];
    const needed = textWidth(text) + 34;
    if (x + needed > width) [x, y] = [0, y + LINE];
    const at = left + x;
    x += needed;
    return [rect({ x: at, y: y - 5, width: 10, height: 10 }, colour, { rx: 2 }), label(at + 15, y, text)];
  });
  return { marks: svg("g", { class: "legend" }, marks), bottom: y + LINE / 2 };
}

/**
 * The legend below a canvas.
 * @param {[name: string, colour: string][]} entries
 */
export function keyList(entries) {
  const texts = shortened(entries.map(([name]) => name), 300);
  const items = entries.map(([name, colour], at) => html("li", { title: name }, [html("i", { style: `background: ${colour}` }), texts[at]]));
  return html("ul", { class: "key", "aria-label": "Legend" }, items);
}

/**
 * Splits `items` into at most `most` runs of equal length, but for the last.
 * @template T
 * @param {T[]} items
 * @param {number} most
 */
export function bins(items, most) {
  const size = Math.ceil(items.length / most);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, bin) => items.slice(bin * size, (bin + 1) * size));
}

/**
 * Unlike Math.max, takes arrays of any length.
 * @param {number[]} values
 */
export function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), 0);
}
