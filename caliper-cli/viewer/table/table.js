// The one table of the viewer. Its order, search, folds and length are in the address.

/** @import { Child } from "viewer/dom.js" */
/** @import { Column } from "viewer/table/cells.js" */
/** @import { Row, Sheet } from "viewer/table/types.js" */
import { get, note, numbers } from "viewer/address.js";
import { button, search } from "viewer/controls.js";
import { html, keepingFocus } from "viewer/dom.js";
import { counted, slug } from "viewer/format.js";
import { columnsOf, drawCells } from "viewer/table/cells.js";
import { sorted, unfolded } from "viewer/table/rows.js";

/**
 * @typedef {object} Options
 * @property {(row: Row) => Child[]} [leads] The links at the end of a row.
 * @property {(row: Row) => Child} [before] What stands before its name.
 * @property {(row: Row) => boolean} [startsOpen] In a tree.
 * @property {Row} [marked] The row that a link has led to.
 * @property {boolean} [showsEnds] Whether the last rows matter as much as the first.
 * @property {boolean} [wraps] Whether long text beside the names wraps, and is not shortened.
 */

/** Rows at first, and with each press for more. Thousands would make every click slow. */
const [FIRST, MORE] = [16, 1000];
const DEEPEST_INDENT = 24;

/**
 * The up and down arrows go to the same control of another row.
 * @param {KeyboardEvent} event
 */
function moveByArrows(event) {
  const direction = /** @type {const} */ ({ ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" })[event.key];
  const controls = (/** @type {Element} */ row) => [.../** @type {NodeListOf<HTMLElement>} */ (row.querySelectorAll("a, button, input"))];
  const target = /** @type {HTMLElement} */ (event.target);
  const from = target.closest("tr");
  if (!direction || !from) return;
  event.preventDefault();
  let row = from[direction];
  while (row && controls(row).length === 0) row = row[direction];
  if (row) (controls(row)[controls(from).indexOf(target)] ?? controls(row).at(-1)).focus();
}

/**
 * @param {Sheet} sheet
 * @param {Options} options
 */
export function table(sheet, { leads, before, startsOpen = () => true, marked, showsEnds, wraps = false } = {}) {
  const [id, columns, isTree] = [slug(sheet.name), columnsOf(sheet), sheet.rows[0]?.depth !== undefined];
  const [grid, count] = [html("table", { "aria-label": sheet.name }), html("span", { role: "status" })];
  const more = button("", () => update({ [`${id}.rows`]: shown < listed ? shown + MORE : null }));
  let [shown, listed] = [0, 0];
  more.dataset.key = "more";

  /** @param {import("viewer/address.js").Changes} changes */
  function update(changes) {
    note(changes);
    keepingFocus(draw);
  }
  /** A press sorts by the column, the next reverses that, and the third brings back the first order. @param {Column} column */
  function heading({ at, title, kind }) {
    const [by, sign] = numbers(`${id}.sort`);
    const first = kind === "text" ? 1 : -1;
    const sort = () => update({ [`${id}.sort`]: by !== at ? [at, first] : sign === first ? [at, -first] : null });
    return html("th", { class: kind, "data-column": at, "aria-sort": by === at && (sign > 0 ? "ascending" : "descending") }, title && button(title, sort));
  }
  /** @param {string} name @param {{at: number, open: boolean | null}} place */
  function fold(name, { at, open }) {
    if (open === null) return html("span", { class: "fold" });
    const toggle = html("button", { class: "fold", "aria-expanded": String(open), "aria-label": `Callees of ${name}`, "data-key": at });
    const others = numbers(`${id}.folds`);
    toggle.addEventListener("click", () => update({ [`${id}.folds`]: others.includes(at) ? others.filter((other) => other !== at) : [...others, at] }));
    return toggle;
  }

  function draw() {
    const [[by, sign], toggled] = [numbers(`${id}.sort`), new Set(numbers(`${id}.folds`))];
    const query = get(`${id}.find`)?.toLowerCase();
    const nameOf = (/** @type {Row} */ row) => row.cells[columns[0].at][0];
    const matching = sheet.rows.filter((row) => !query || nameOf(row).toLowerCase().includes(query));
    const sought = query ? new Set(matching) : marked ? new Set([marked]) : null;
    /** @param {number} at @param {boolean} leadsToMatch */
    const isOpen = (at, leadsToMatch) => toggled.has(at) !== (leadsToMatch || (query ? sought?.has(sheet.rows[at]) : startsOpen(sheet.rows[at])));
    // Sorted, a tree becomes a flat ranking.
    const isSorted = by in sheet.headings;
    const tree = isTree && !isSorted ? unfolded(sheet.rows, isOpen, sought, Boolean(query)) : null;
    const ordered = tree ? [...tree.keys()] : isSorted ? sorted(matching, by, sign) : matching;
    listed = ordered.length;
    shown = Math.min(Math.max(numbers(`${id}.rows`)[0] ?? 0, tree ? MORE : FIRST), listed);
    const tail = showsEnds && !isSorted ? Math.floor(shown / 2) : 0;
    const rows = [...ordered.slice(0, shown - tail), ...ordered.slice(listed - tail)];

    const cells = drawCells(columns, rows, tree !== null, wraps);
    const lines = rows.map((row, at) => {
      const [[name, ...others], place] = [cells.map((column) => column[at]), tree?.get(row)];
      name.classList.toggle("match", Boolean(query && sought?.has(row)));
      name.style.setProperty("--depth", String(place ? Math.min(row.depth ?? 0, DEEPEST_INDENT) : 0));
      name.prepend(place ? fold(nameOf(row), place) : "", before?.(row) || "");
      const kind = row === marked ? "destination" : at === shown - tail && shown < listed && "after-gap";
      return html("tr", { class: kind }, [name, ...others, html("td", { class: "leads" }, leads?.(row))]);
    });
    grid.replaceChildren(html("thead", {}, html("tr", {}, [...columns.map(heading), html("td")])), html("tbody", {}, lines));
    const lacking = sheet.all > sheet.rows.length ? `. The report holds only ${counted(sheet.rows.length, "row")}` : "";
    const found = query ? `${matching.length} found; ` : "";
    count.textContent = query || shown < sheet.all ? `${found}${shown} of ${counted(sheet.all, "row")}${lacking}` : "";
    more.textContent = shown === listed ? "Show fewer" : listed - shown > MORE ? "Show more" : "Show all";
    more.hidden = listed <= (tree ? MORE : FIRST);
  }
  grid.addEventListener("keydown", moveByArrows);
  draw();
  const searches = (isTree || sheet.rows.length > FIRST) && search(`Search ${sheet.name}`, `${id}.find`, () => update({ [`${id}.folds`]: null }));
  const tools = html("div", { class: "controls" }, [searches, more, count]);
  return html("div", { class: "table" }, [tools, html("div", { class: "scrolls" }, grid), ...sheet.footers.map((footer) => html("p", {}, footer))]);
}
