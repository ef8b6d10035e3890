// The page of a task graph. All its plots, also those of a second run, share one time axis.

/** @import { Graph } from "viewer/tasks/graph.js" */
/** @import { Plot, Stage } from "viewer/tasks/plot.js" */
/** @import { Context, Run, View } from "viewer/types.js" */
import { seriesColour } from "viewer/chart/colour.js";
import { scrollBar, zoomButtons } from "viewer/chart/zoom-controls.js";
import { Zoom } from "viewer/chart/zoom.js";
import { panel, select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { counts } from "viewer/tasks/counts.js";
import { unpackGraph } from "viewer/tasks/graph.js";
import { iterationPlot } from "viewer/tasks/iteration-plot.js";
import { spaceTime } from "viewer/tasks/space-time.js";
import { chainTable, figures, tiles } from "viewer/tasks/tables.js";

/** Types with less time share a grey. */
const COLOURED_TYPES = 7;
const LEAST_NANOSECONDS = 100;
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

/** They outlast a change of page or run. */
const choices = { emphasis: EMPHASES[0], steps: 10 };

/** @param {Run} run */
const graphsOf = ({ summary, tasks }) => (tasks ? [unpackGraph(summary.file, tasks)] : []);

/** @param {[name: string, colour: string][]} entries */
function key(entries) {
  const items = entries.map(([name, colour]) => html("li", {}, [html("i", { style: `background: ${colour}` }), name]));
  return html("ul", { class: "key", "aria-label": "Legend" }, items);
}

/**
 * @param {Graph[]} graphs
 * @param {number} width
 * @param {HTMLElement | false} runChoice
 */
function panels(graphs, width, runChoice) {
  const names = [...new Set(graphs.flatMap(({ analysis }) => analysis.types.map(({ type }) => type)))];
  // By name, so that a type keeps its colour when times change.
  const coloured = names.slice(0, COLOURED_TYPES).sort();
  const longest = Math.max(...graphs.map(({ analysis }) => analysis.makespan * 1e9), LEAST_NANOSECONDS);
  const zoom = new Zoom({ x: [0, longest], y: [0, 1] }, { x: LEAST_NANOSECONDS, y: 1 });
  /** @type {Stage} */
  const stage = {
    zoom,
    width,
    compares: graphs.length > 1,
    colourOf: (type) => (coloured.includes(type) ? seriesColour(coloured.indexOf(type)) : "var(--faint)"),
    emphasis: (graph) => choices.emphasis[1](graph),
    get steps() { return choices.steps; },
    repaint,
  };
  const boxes = graphs.map((graph) => spaceTime(stage, graph));
  const curves = graphs.map((graph) => counts(stage, graph));
  const loops = graphs.filter((graph) => graph.iterations.length).map((graph) => iterationPlot(stage, graph));
  const [chains, bar, buttons] = [html("div"), scrollBar("Scroll time", zoom, "x"), zoomButtons(zoom)];
  function repaint() {
    for (const plot of [...boxes, ...curves, ...loops]) plot.paint();
    for (const control of [bar, ...buttons]) control.update();
    chains.replaceChildren(...graphs.flatMap((graph) => chainTable(graph, stage.steps)));
  }
  zoom.onChange = repaint;
  repaint();

  const controls = [
    runChoice,
    select("Highlight", EMPHASES, ([name]) => name, (emphasis) => { choices.emphasis = emphasis; repaint(); }, choices.emphasis),
    select("Steps back", CHAIN_STEPS, (steps) => `${counted(steps, "step")} back`, (steps) => { choices.steps = steps; repaint(); }, choices.steps),
    ...buttons.map((control) => control.element),
  ];
  const others = names.length > coloured.length ? ["other types"] : [];
  const types = key([...[...coloured, ...others].map((name) => /** @type {[string, string]} */ ([name, stage.colourOf(name)])), ["in a wait", "var(--startup)"]]);
  const shortages = key([["fewer ready than workers", "var(--flame-mpi)"], ["fewer ready than idle workers", "var(--more)"]]);
  /** @param {Plot[]} plots */
  const elements = (plots) => plots.map((plot) => plot.element);
  return [
    panel("Space-time", "Click a task for its last dependencies. Drag to zoom.", controls, [...elements(boxes), bar.element, types, chains]),
    panel("Submitted and ready tasks", "Submitted tasks have not ended. Ready tasks could start.", [], [...elements(curves), shortages]),
    ...(loops.length ? [panel("Iteration plot", "A row for each iteration. The lines join the first starts and the last ends.", [], elements(loops))] : []),
  ];
}

/** @param {Context} context */
function render({ report, run, width }) {
  const page = html("div", { class: "stack tasks" });
  const others = report.runs.filter((other) => other.tasks && other !== run);
  /** @param {Run | null} second */
  function draw(second) {
    const graphs = report.runs.filter((each) => each === run || each === second).flatMap(graphsOf);
    const name = (/** @type {Run | null} */ other) => (other ? `Compare with ${other.summary.file}` : "This run alone");
    const runChoice = others.length > 0 && select("Compare with", [null, ...others], name, draw, second);
    if (run.tasks) page.replaceChildren(tiles(run.tasks.analysis), ...panels(graphs, width, runChoice), figures(run.tasks.analysis));
  }
  draw(others[0] ?? null);
  return page;
}

/** @type {View} */
export const tasks = { applies: ({ run }) => run.tasks !== null, render };
