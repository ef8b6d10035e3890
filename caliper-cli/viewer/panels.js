// The panels of a page: around anything, around a chart, and those of what a command prints.

/** @import { Child } from "viewer/dom.js" */
/** @import { Options } from "viewer/table/table.js" */
/** @import { Finding, Screen, Sheet } from "viewer/table/types.js" */
/** @import { Run } from "viewer/types.js" */
import { get, note } from "viewer/address.js";
import { saveSvg } from "viewer/chart/save.js";
import { button } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { slug } from "viewer/format.js";
import { leads } from "viewer/table/links.js";
import { table } from "viewer/table/table.js";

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
 * @param {string} title
 * @param {string} caption Names the metric, since a saved chart carries it along.
 * @param {Child[]} controls
 * @param {SVGSVGElement} chart
 * @param {Child[]} below
 */
export function chartPanel(title, caption, controls, chart, ...below) {
  return panel(title, caption, [...controls, button("Save SVG", () => saveSvg(chart, title, caption))], [chart, ...below]);
}

/**
 * A table whose rows lead to their places in `run`.
 * @param {Run | undefined} run
 * @param {Sheet} sheet
 * @param {Options} options
 */
export function linkedTable(run, sheet, options = {}) {
  return table(sheet, { leads: ({ link }) => (run ? leads(run, link) : []), ...options });
}

/**
 * The figures behind a chart, for a keyboard or a finger. They are made only while they are in sight.
 * @param {Run | undefined} run
 * @param {string} name
 * @param {(name: string) => Sheet} make
 */
export function tableBehind(run, name, make) {
  const [key, body] = [slug(name), html("div")];
  const title = html("summary", {}, `Table: ${name}`);
  const element = html("details", { open: get(key) !== null }, [title, body]);
  const update = () => body.replaceChildren(element.open ? linkedTable(run, make(name)) : "");
  title.addEventListener("click", (event) => {
    event.preventDefault();
    element.open = !element.open;
    note({ [key]: element.open || null });
    update();
  });
  update();
  return { element, update };
}

/**
 * @param {Run | undefined} run
 * @param {string} title
 * @param {Screen} screen
 */
export function findingsPanel(run, title, { subject, findings }) {
  /** @param {Finding} finding The frame of the page shows the run's notes. */
  const news = ({ topic, lines }) => lines.filter((line) => topic !== "Note" || !run?.summary.notes.includes(line));
  const entries = findings.filter((finding) => news(finding).length > 0).flatMap((finding) => [
    html("dt", { class: finding.needs_attention && "attention" }, finding.topic),
    html("dd", {}, [...news(finding).map((line) => html("div", {}, line)), run && html("div", { class: "leads" }, leads(run, finding.link))]),
  ]);
  return entries.length > 0 && panel(title, subject?.[1], [], html("dl", { class: "findings" }, entries));
}

/**
 * @param {Run | undefined} run
 * @param {Sheet[]} sheets
 * @param {Options} options
 */
export function sheetPanels(run, sheets, options = {}) {
  return sheets.map((sheet) => panel(sheet.name, sheet.title, [], linkedTable(run, sheet, options)));
}
