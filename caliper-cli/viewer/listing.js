// A source file as a table, with figures before each line.

import { redraw } from "viewer/address.js";
import { button } from "viewer/controls.js";
import { html } from "viewer/dom.js";

/** @typedef {{path: string, text: string | null, excerpt: number[] | null, problem: string | null}} Source `excerpt` has the numbers of the only lines in `text`. */

/** Lines on either side of the marked one. A longer table would take seconds to lay out. */
const REACH = 1500;

/**
 * Gives each missing or partial file the text of the chosen file whose path ends most like its own.
 * @param {Source[]} files
 * @param {File[]} chosen
 */
async function supply(files, chosen) {
  const byName = Map.groupBy(chosen, ({ name }) => name);
  for (const file of files.filter(({ text, excerpt }) => text === null || excerpt)) {
    const parts = file.path.split("/").reverse();
    /** @param {File} candidate */
    const likeness = ({ webkitRelativePath: path }) => [...path.split("/").reverse(), null].findIndex((part, at) => part !== parts[at]);
    const [best] = (byName.get(parts[0]) ?? []).toSorted((one, other) => likeness(other) - likeness(one));
    if (best) Object.assign(file, { text: await best.text(), excerpt: null, problem: `Read from ${best.webkitRelativePath}, which may differ from what was compiled.` });
  }
}

/**
 * The controls that find `file`, if it lacks text.
 * @param {Source[]} files
 * @param {Source} file
 */
export function folderChoice(files, file) {
  if (file.text !== null && !file.excerpt) return [];
  const input = html("input", { type: "file", webkitdirectory: true, hidden: true, "aria-label": "Source folder" });
  input.addEventListener("change", async () => {
    await supply(files, [...(input.files ?? [])]);
    if (file.text === null || file.excerpt) file.problem = "That folder has no file of this name.";
    redraw();
  });
  return [button("Search a folder…", () => input.click()), input];
}

/**
 * The position of the file, and the line. Regions name a file by the end of its path.
 * @param {Source[]} files
 * @param {string | null} place "FILE:LINE".
 * @returns {[file: number, line: number] | null}
 */
export function placeIn(files, place) {
  const [, name, line] = /^(.+):(\d+)$/.exec(place ?? "") ?? [];
  const file = files.findIndex(({ path }) => path === name || path.endsWith(`/${name}`));
  return name && file >= 0 ? [file, Number(line)] : null;
}

/** @param {Source} file */
function linesOf(file) {
  return file.text?.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/);
}

/**
 * What the reader must know about the text, and then the table, scrolled to the marked line.
 * @param {Source} file
 * @param {number} marked
 * @param {Iterable<number>} measured The lines that have figures. They are listed even without text.
 * @param {string[]} titles
 * @param {(line: number) => HTMLElement[]} figures
 */
export function listing(file, marked, measured, titles, figures) {
  const texts = linesOf(file);
  const held = file.excerpt ?? (texts ?? []).map((_, at) => at + 1);
  const near = held.filter((line) => Math.abs(line - marked) <= REACH);
  const lines = [...new Set([...near, ...measured, marked])].sort((one, other) => one - other);
  const remarks = [
    !texts && `No source for ${file.path}.`,
    file.problem,
    near.length < held.length && `Of the lines more than ${REACH} from line ${marked}, only those with figures are listed.`,
  ].filter(Boolean);
  const rows = lines.map((line, at) =>
    html("tr", { class: at > 0 && lines[at - 1] < line - 1 && "after-gap", "aria-current": line === marked && "location" }, [...figures(line), html("td", { class: "number" }, String(line)), html("td", { class: "code" }, texts?.[line - 1])]),
  );
  const headings = [...titles, "Line", ""].map((title) => html("th", {}, title));
  const view = html("div", { class: "listing destination", tabindex: 0, "aria-label": "Listing" }, html("table", {}, [html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)]));
  // It has no layout until it is on the page.
  queueMicrotask(() => (view.scrollTop = rows[lines.indexOf(marked)].offsetTop - view.clientHeight / 2));
  const excerpted = file.excerpt && html("p", { class: "excerpted" }, "This report holds only the lines around those that it ranks or links to. For whole files, write it with --whole-source.");
  return [remarks.length > 0 && html("p", { class: "attention", role: "alert" }, remarks.join(" ")), excerpted, view];
}
