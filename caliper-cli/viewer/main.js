// The frame of the report: heading, tabs, the choice of run and theme, and notes.

/** @import { Context, Report, Run } from "viewer/types.js" */
import { button, select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { PAGES } from "viewer/pages.js";
import { hideTooltip } from "viewer/tooltip.js";

/** A panel's padding and border, on both sides. */
const PANEL_EDGES = 42;
const NARROWEST_CHART = 640;

/** @type {Report} */
const report = JSON.parse(document.getElementById("report")?.textContent ?? "");

/** @param {Run} run */
const workers = (run) => run.summary.ranks * run.summary.threads;
let run = report.runs.reduce((largest, other) => (workers(other) >= workers(largest) ? other : largest), report.runs[0]);
/** A report of a network file alone has no run, which every other page needs. */
const lone = report.runs.length === 0 ? report.network : null;

const heading = html("div", { class: "heading" });
const tabs = html("nav", { "aria-label": "Pages" });
const page = html("main");

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

/** Other runs' notes stay in sight too, because the comparisons use their figures. */
function notes() {
  const lines = report.runs.flatMap(({ summary }) =>
    summary.notes.map((note) => (report.runs.length > 1 ? `${summary.file}: ${note}` : note)),
  );
  return lines.length ? [html("ul", { class: "notes", role: "note" }, lines.map((line) => html("li", {}, line)))] : [];
}

/** @returns {[file: string, ...facts: (string | null)[]]} */
function subject() {
  if (lone) return [lone.label, `${counted(lone.ranks, "rank")} on ${counted(lone.hosts.length, "host")}`, lone.library];
  const { file, command, ranks, threads } = run.summary;
  return [file, `${counted(ranks, "rank")} × ${counted(threads, "thread")}`, command];
}

function draw() {
  const [file, ...facts] = subject();
  document.title = report.title ?? file;
  heading.replaceChildren(html("h1", {}, document.title), html("p", {}, facts.filter(Boolean).join("  ·  ")));

  /** @type {Context} */
  const context = { report, run, width: Math.max(page.clientWidth - PANEL_EDGES, NARROWEST_CHART) };
  const possible = PAGES.filter(({ id }) => !lone || id === "network");
  const pages = possible.map((each) => ({ ...each, views: each.views.filter((view) => view.applies(context)) }));
  const offered = pages.filter(({ views }) => views.length > 0);
  const open = offered.find(({ id }) => `#${id}` === location.hash) ?? offered[0];
  tabs.replaceChildren(
    ...offered.map(({ id, title }) => html("a", { href: `#${id}`, "aria-current": id === open.id && "page" }, title)),
  );
  hideTooltip();
  page.replaceChildren(...notes(), ...open.views.map((view) => view.render(context)));
}

/** @param {Run} picked */
function pick(picked) {
  run = picked;
  draw();
}

const runChoice = report.runs.length > 1 && select("Run", report.runs, (each) => each.summary.file, pick, run);
const tools = html("div", { class: "controls" }, [runChoice, button("Light / dark", toggleTheme)]);
document.body.append(
  html("header", {}, [html("div", { class: "top" }, [heading, tools]), tabs]),
  page,
  html("footer", {}, `Written by cali ${report.version}`),
);
addEventListener("hashchange", draw);
draw();
