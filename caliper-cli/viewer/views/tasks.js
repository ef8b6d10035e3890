// The page of a task graph. All its plots, also those of a second run, share one time axis.

/** @import { Graph } from "viewer/tasks/graph.js" */
/** @import { Plot, Stage } from "viewer/tasks/plot.js" */
/** @import { Tasks } from "viewer/tasks/types.js" */
/** @import { Context, Run, View } from "viewer/types.js" */
import { get, note, numbers } from "viewer/address.js";
import { seriesColour } from "viewer/chart/colour.js";
import { keyList } from "viewer/chart/marks.js";
import { scrollBar, zoomButtons, zoomSlider } from "viewer/chart/zoom-controls.js";
import { Zoom } from "viewer/chart/zoom.js";
import { menu } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { findingsPanel, linkedTable, panel, sheetPanels, tableBehind } from "viewer/panels.js";
import { remembered } from "viewer/remembered.js";
import { counts, countSheet } from "viewer/tasks/counts.js";
import { chainOf, taskSheet, unpackGraph } from "viewer/tasks/graph.js";
import { iterationPlot } from "viewer/tasks/iteration-plot.js";
import { spaceTime } from "viewer/tasks/space-time.js";

/** Types with less time share a grey. */
const COLOURED_TYPES = 7;
const LEAST_NANOSECONDS = 100;
const MOST_LISTED = 5000;
const CHAIN_STEPS = [1, 3, 10, 30, 100];

/** @type {[name: string, emphasis: Stage["emphasis"]][]} */
const EMPHASES = [
  ["Highlight outliers", ({ tasks }) => (task) => tasks.outlier[task]],
  ["Highlight the critical path", ({ tasks }) => (task) => tasks.critical[task]],
  ["Shade by priority", ({ tasks: { priority } }) => {
    const [low, high] = [Math.min, Math.max].map((pick) => priority.reduce((a, b) => pick(a, b)));
    return (task) => (high > low ? (priority[task] - low) / (high - low) : 1);
  }],
  ["Highlight nothing", () => () => 1],
];

const graphOf = remembered((/** @type {Run} */ run) => unpackGraph(run.name, /** @type {Tasks} */ (run.tasks)));
/** @type {Zoom | undefined} It outlasts a redraw, so that zooms can still be undone. */
let lastZoom;

/**
 * @param {Graph[]} graphs
 * @param {Graph} own That of the chosen run, in which a link may have asked for a task.
 */
function zoomOf(graphs, { tasks }) {
  const longest = Math.max(...graphs.map(({ analysis }) => analysis.makespan * 1e9), LEAST_NANOSECONDS);
  const zoom = lastZoom?.whole.x[1] === longest ? lastZoom : new Zoom({ x: [0, longest], y: [0, 1] }, { x: LEAST_NANOSECONDS, y: 1 }, "task.zoom");
  lastZoom = zoom;
  zoom.onChange = () => {};
  zoom.restore();
  const [task] = numbers("task");
  if (get("task.find") && task in tasks.start) {
    const margin = 2 * (tasks.end[task] - tasks.start[task]);
    zoom.show({ x: [tasks.start[task] - margin, tasks.end[task] + margin] });
  }
  note({ "task.find": null });
  return zoom;
}

/**
 * @param {Run} run
 * @param {Run[]} runs Those that are drawn.
 * @param {number} width
 * @param {HTMLElement | false} runMenu
 */
function panels(run, runs, width, runMenu) {
  const own = graphOf(run);
  const graphs = runs.map((each) => Object.assign(graphOf(each), { key: each === run ? "task" : "task.other" }));
  const [[, emphasis], emphasisMenu] = menu("Highlight", "highlight", EMPHASES, ([name]) => name);
  const [steps, stepsMenu] = menu("Steps back", "steps", CHAIN_STEPS, (each) => `${counted(each, "step")} back`, 10);
  const names = [...new Set(graphs.flatMap(({ analysis }) => analysis.types.map(({ type }) => type)))];
  // By name, so that a type keeps its colour when times change.
  const coloured = names.slice(0, COLOURED_TYPES).sort();
  const zoom = zoomOf(graphs, own);
  /** @type {Stage} */
  const stage = {
    zoom,
    width,
    compares: graphs.length > 1,
    colourOf: (type) => (coloured.includes(type) ? seriesColour(coloured.indexOf(type)) : "var(--faint)"),
    emphasis: remembered(emphasis),
    steps,
    repaint,
  };
  const boxes = graphs.map((graph) => spaceTime(stage, graph));
  const curves = graphs.map((graph) => counts(stage, graph));
  const loops = graphs.filter((graph) => graph.iterations.length).map((graph) => iterationPlot(stage, graph));
  const [chains, bar, buttons] = [html("div"), scrollBar("Scroll time", zoom, "x"), [zoomSlider("Time zoom", zoom, "x"), ...zoomButtons(zoom)]];
  const inView = () => [...own.tasks.start.keys()].filter((task) => own.tasks.end[task] >= zoom.view.x[0] && own.tasks.start[task] <= zoom.view.x[1]);
  const tables = [
    tableBehind(run, "Tasks in view", (title) => ({ ...taskSheet(title, own, inView().slice(0, MOST_LISTED)), all: inView().length })),
    tableBehind(run, "Counts", (title) => countSheet(title, own, zoom.view.x)),
  ];
  /** @param {Graph} graph @param {number} at */
  function chainTable(graph, at) {
    const chain = chainOf(graph, steps);
    const footers = [`In ${graph.name}, each task waited last for the one below it.`];
    return chain.length > 0 ? linkedTable(runs[at], { ...taskSheet("Last dependencies", graph, chain), footers }) : "";
  }
  function repaint() {
    for (const plot of [...boxes, ...curves, ...loops]) plot.paint();
    for (const control of [bar, ...buttons, ...tables]) control.update();
    chains.replaceChildren(...graphs.map(chainTable));
  }
  zoom.onChange = repaint;
  repaint();

  const controls = [runMenu, emphasisMenu, stepsMenu, ...buttons.map((control) => control.element)];
  const others = names.length > coloured.length ? ["other types"] : [];
  const types = keyList([...[...coloured, ...others].map((name) => /** @type {[string, string]} */ ([name, stage.colourOf(name)])), ["in a wait", "var(--startup)"]]);
  const shortages = keyList([["fewer ready than workers", "var(--flame-mpi)"], ["fewer ready than idle workers", "var(--more)"]]);
  /** @param {Plot[]} plots */
  const elements = (plots) => plots.map((plot) => plot.element);
  return [
    panel("Space-time", "Click a task for its last dependencies. Drag to zoom.", controls, [...elements(boxes), bar.element, types, chains, tables[0].element]),
    panel("Submitted and ready tasks", "Submitted tasks have not ended. Ready tasks could start.", [], [...elements(curves), shortages, tables[1].element]),
    ...(loops.length ? [panel("Iteration plot", "A row for each iteration. The lines join the first starts and the last ends.", [], elements(loops))] : []),
  ];
}

/** @param {Context} context */
function render({ report, run, width }) {
  const others = report.runs.filter((other) => other.tasks && other !== run);
  const [second, runMenu] = menu("Compare with", "compare", [...others, run], (other) => (other === run ? "This run alone" : `Compare with ${other.name}`));
  const runs = report.runs.filter((each) => each === run || each === second);
  const { screen } = graphOf(run);
  return [findingsPanel(run, "Tasks", screen), html("div", { class: "stack tasks" }, panels(run, runs, width, runMenu)), ...sheetPanels(run, screen.sheets)];
}

/** @type {View} */
export const tasks = { applies: ({ run }) => run.tasks !== null, render };
