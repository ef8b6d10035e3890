// The figures of a task graph.

/** @import { Graph } from "viewer/tasks/graph.js" */
/** @import { Analysis } from "viewer/tasks/types.js" */
import { showDuration } from "viewer/chart/time-axis.js";
import { panel, tileRow } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted, show } from "viewer/format.js";
import { chainOf } from "viewer/tasks/graph.js";

/** @param {number} seconds */
const time = (seconds) => show(seconds, "seconds");

/**
 * @param {string[]} headings
 * @param {string[][]} rows
 * @param {string} [caption]
 */
function table(headings, rows, caption) {
  return html("table", {}, [
    caption && html("caption", {}, caption),
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((cell, at) => html("td", { class: at === 0 && "function", title: at === 0 && cell }, cell))))),
  ]);
}

/** @param {Analysis} analysis */
export function tiles({ tasks, edges, waits, depth, makespan, work, area_bound: area, critical_path_bound: path, starved, workers }) {
  return tileRow([
    ["Tasks", show(tasks, "count"), `${counted(edges, "edge")}, ${counted(waits, "wait")}`],
    ["Depth", show(depth, "count"), "longest chain in tasks"],
    ["Makespan", time(makespan), `on ${counted(workers.length, "worker")}`],
    ["Area bound", time(area), `${time(work)} of work`],
    ["Critical path", time(path), `speed-up at most ${show(work / path || 1, "factor")}`],
    ["Starved", show(starved / makespan || 0, "share"), "of the makespan"],
  ]);
}

/** @param {Analysis} analysis */
export function figures({ types, predictions, work }) {
  const typeRows = types.map((type) => [
    type.type, show(type.tasks, "count"), time(type.time), time(type.median), time(type.max), show(type.outliers, "count"), time(type.on_critical_path),
  ]);
  const predicted = predictions.map(({ workers, makespan }) => [String(workers), time(makespan), show(work / (workers * makespan) || 0, "share")]);
  return html("div", { class: "halves" }, [
    panel("Types", "Exclusive time", [], table(["Type", "Tasks", "Time", "Median", "Max", "Outliers", "On path"], typeRows)),
    panel("Prediction", "If tasks and the code that creates them take as long as here", [], table(["Workers", "Makespan", "Busy"], predicted)),
  ]);
}

/**
 * @param {Graph} graph
 * @param {number} steps
 */
export function chainTable(graph, steps) {
  const { tasks, types, iterations, firstRow, analysis } = graph;
  const rows = chainOf(graph, steps).map((task) => [
    types[tasks.type[task]],
    String(task),
    iterations[tasks.iteration[task]]?.[0] ?? "",
    String(tasks.priority[task]),
    String(analysis.workers[firstRow[task]].thread),
    showDuration(tasks.start[task]),
    showDuration(tasks.start[task] - tasks.ready[task]),
    showDuration(tasks.time[task]),
  ]);
  const headings = ["Last dependencies", "Task", "Iteration", "Priority", "Thread", "Start", "Ready for", "Time"];
  return rows.length ? [table(headings, rows, `In ${graph.name}, each task waited last for the one below it`)] : [];
}
