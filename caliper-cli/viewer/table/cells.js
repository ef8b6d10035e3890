// The cells of a table: which are shown, in what order, and how long their names may be.

/** @import { Cell, Row, Sheet } from "viewer/table/types.js" */
/** @import { Unit } from "viewer/types.js" */
import { html, panelWidth } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { shortened, splitPath, textWidth, toldApart } from "viewer/names.js";

/** @typedef {{at: number, title: string, kind: "text" | "number" | "bar"}} Column */

/** Pixels: of a column of figures, of the links, and the least that a name is cut to. */
const [FIGURE, LINKS, NARROWEST] = [80, 130, 230];

/** @param {number | null} value @param {Unit} unit @returns {Cell} */
export const figure = (value, unit) => [show(value, unit), value];

/**
 * A table of what the viewer has binned.
 * @template Item
 * @param {string} name
 * @param {Item[]} items
 * @param {Record<string, (item: Item) => Cell>} columns By heading.
 * @param {(item: Item) => Row["link"]} [link]
 * @returns {Sheet}
 */
export function sheetOf(name, items, columns, link) {
  const rows = items.map((item) => ({ cells: Object.values(columns).map((cell) => cell(item)), link: link?.(item) }));
  return { name, headings: Object.keys(columns).map((title) => [title]), rows, all: rows.length, footers: [] };
}

/**
 * A terminal has the name last, where it may run on. Here it comes first.
 * @param {Sheet} sheet
 */
export function columnsOf({ headings, rows }) {
  const columns = headings.flatMap(([title], at) => {
    const isBar = rows.some(({ cells }) => cells[at][2]?.endsWith("bar"));
    const hasText = rows.some(({ cells }) => cells[at][0]);
    const hasValues = rows.some(({ cells }) => typeof cells[at][1] === "number");
    // A course drawn in characters is a chart on these pages.
    if (isBar && !hasValues) return [];
    return /** @type {Column} */ ({ at, title: title.trim(), kind: isBar ? "bar" : hasText && !hasValues ? "text" : "number" });
  });
  const isName = (/** @type {Column} */ { kind, title }) => kind === "text" && title !== "";
  const name = isName(columns[0]) ? columns[0] : columns.findLast(isName) ?? columns[0];
  return [name, ...columns.filter((column) => column !== name)];
}

/**
 * The names of the first column, with callers added where two call paths would read alike.
 * @param {Row[]} rows
 * @param {number} at
 */
function firstNames(rows, at) {
  const names = new Map(rows.map((row) => [row, row.cells[at][0]]));
  for (const alike of Map.groupBy(rows, ({ cells }) => `${cells[at][0]}${cells[at][3]}`).values()) {
    const paths = alike.map((row) => [...splitPath(row.link?.path ?? "").slice(0, row.link?.function ? undefined : -1), row.cells[at][0]]);
    toldApart(paths).forEach((name, index) => names.set(alike[index], name));
  }
  return [...names.values()];
}

/**
 * By column, then by row.
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {boolean} isIndented A tree tells its rows apart by itself.
 * @param {boolean} wraps Whether text after the first column is kept whole.
 */
export function drawCells(columns, rows, isIndented, wraps) {
  const isWide = (/** @type {Column} */ { at, kind }) => kind === "text" && rows.some(({ cells }) => textWidth(cells[at][0] + (cells[at][3] ?? "")) > FIGURE);
  const wide = columns.filter(isWide).length;
  const room = Math.max((panelWidth() - LINKS - FIGURE * (columns.length - wide)) / (wide || 1) / 1.1, NARROWEST);
  return columns.map(({ at, kind }, position) => {
    const cells = rows.map((row) => row.cells[at]);
    const texts = shortened(position === 0 && !isIndented ? firstNames(rows, at) : cells.map(([text]) => text), wraps && position > 0 ? Infinity : room);
    const asides = shortened(cells.map(([, , , aside]) => aside?.trim() ?? ""), room);
    return cells.map(([text, value, tone, aside], row) => {
      if (kind === "bar") return html("td", { class: tone, style: `--share: ${100 * (value ?? 0)}%` });
      const title = kind === "text" ? text + (aside ?? "") : value;
      return html("td", { class: kind, title, "data-column": at }, [html("span", { class: tone }, texts[row]), aside && " ", aside && html("small", {}, asides[row])]);
    });
  });
}
