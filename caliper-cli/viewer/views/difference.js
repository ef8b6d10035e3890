/** @import { Sheet } from "viewer/table/types.js" */
/** @import { Report, View } from "viewer/types.js" */
import { largest } from "viewer/chart/marks.js";
import { menu } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { findingsPanel, linkedTable, panel } from "viewer/panels.js";

/** @param {Report} report */
function pair({ runs, differences }) {
  const [a, aMenu] = menu("Run A", "a", runs.slice(0, differences.length), ({ name }) => name);
  const others = runs.filter((run) => run !== a);
  const [b, bMenu] = menu("Run B", "b", others, ({ name }) => name, others.at(-1));
  const menus = [aMenu && html("label", {}, ["A", aMenu]), bMenu && html("label", {}, ["B", bMenu])];
  return { a, b, menus, screen: differences[runs.indexOf(a)][runs.indexOf(b)] };
}

/**
 * Adds a bar for each change.
 * @param {Sheet} sheet
 * @returns {Sheet}
 */
function withBars(sheet) {
  const changes = sheet.rows.map(({ cells }) => cells[sheet.headings.findIndex(([title]) => title === "B - A")][1] ?? 0);
  const most = largest(changes.map(Math.abs)) || 1;
  const rows = sheet.rows.map((row, at) => ({ ...row, cells: row.cells.concat([["", changes[at] / most, "signed bar"]]) }));
  return { ...sheet, headings: [...sheet.headings, [""]], rows };
}

/** @type {View} */
export const difference = {
  applies: ({ report }) => report.runs.length > 1,
  subject: ({ report }) => [`From ${pair(report).a.name} (A) to ${pair(report).b.name} (B)`],
  render({ report }) {
    const { b, menus, screen } = pair(report);
    const panels = screen.sheets.map((sheet, at) => panel(sheet.name, sheet.title, at ? [] : menus, linkedTable(b, withBars(sheet), { showsEnds: true })));
    return [findingsPanel(b, "Difference", screen), ...panels];
  },
};
