// The frame of the report: heading, tabs, the choice of run and theme, and notes.

/** @import { Context, Report } from "viewer/types.js" */
import { change, follow, get, link, note, openPage, redraw } from "viewer/address.js";
import { button, menu } from "viewer/controls.js";
import { html, panelWidth } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { PAGES } from "viewer/pages.js";
import { findingsPanel } from "viewer/panels.js";
import { hideTooltip } from "viewer/tooltip.js";

/** @type {Report} */
const report = JSON.parse(document.getElementById("report")?.textContent ?? "");

const [header, page] = [html("header"), html("main")];
let width = 0;

function toggleTheme() {
  const isDark = get("theme") ? get("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  change({ theme: isDark ? "light" : "dark" });
}

/** Other runs' notes stay in sight too, because the comparisons use their figures. */
function notes() {
  const lines = report.runs.flatMap(({ name, summary }) => summary.notes.map((line) => (report.runs.length > 1 ? `${name}: ${line}` : line)));
  return lines.length > 0 && html("ul", { class: "notes", role: "note" }, lines.map((line) => html("li", {}, line)));
}

/** @param {Context} context */
function describeRun({ run: { name, summary } }) {
  return [name, `${counted(summary.ranks, "rank")} × ${counted(summary.threads, "thread")}`, summary.command];
}

function draw() {
  const [run, runMenu] = menu("Run", "run", report.runs, ({ name }) => name, report.runs[report.largest]);
  if (run) note({ run: run.name });
  const theme = get("theme") ?? "";
  if (theme !== document.documentElement.dataset.theme) document.documentElement.dataset.theme = theme;
  width = panelWidth();
  /** @type {Context} */
  const context = { report, run, width };
  // A report of a network file alone has no run, which every other page needs.
  const offered = PAGES.filter(({ id, view }) => (run || id === "network") && view.applies(context));
  const open = offered.find(({ id }) => id === openPage()) ?? offered[0];
  const [name, ...facts] = (open.view.subject ?? describeRun)(context);
  document.title = report.title ?? name ?? "";
  const tabs = offered.map(({ id, title }) => Object.assign(link(title, id), { ariaCurrent: id === open.id ? "page" : null }));
  const line = [report.title && name, ...facts].filter(Boolean).join("  ·  ");
  header.replaceChildren(
    html("div", { class: "top" }, [
      html("div", { class: "heading" }, [html("h1", {}, document.title), html("p", {}, line)]),
      html("div", { class: "controls" }, [!open.view.subject && runMenu, button("Light / dark", toggleTheme)]),
    ]),
    html("nav", { "aria-label": "Pages" }, tabs),
  );
  hideTooltip();
  const body = open.view.render(context).filter((child) => child instanceof Element);
  // A lack of cores comes first, also on the pages of times that no command prints.
  const cores = !open.view.subject && !["messages", "metadata"].includes(open.id) && findingsPanel(run, "Too few cores", run.screens.cores);
  const first = body[0].querySelector("dt")?.textContent === "Cores" || (cores && open.id === "overview") ? body.shift() : cores;
  page.replaceChildren(first || "", notes() || "", ...body);
}

document.body.append(header, page, html("footer", {}, `Written by cali ${report.version}`));
follow(draw);
addEventListener("resize", () => panelWidth() === width || redraw());
