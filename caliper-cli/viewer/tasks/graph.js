// A run's tasks, unpacked, and what is said about one of them.

/** @import { Cell } from "viewer/table/types.js" */
/** @import { Tasks } from "viewer/tasks/types.js" */
/** @import { Tip } from "viewer/tooltip.js" */
import { numbers } from "viewer/address.js";
import { showTime } from "viewer/chart/time-axis.js";
import { unpack } from "viewer/columns.js";
import { joinPath } from "viewer/names.js";
import { figure, sheetOf } from "viewer/table/cells.js";

/** @typedef {ReturnType<typeof unpackGraph>} Graph */

/**
 * @param {string} name
 * @param {Tasks} packed
 */
export function unpackGraph(name, packed) {
  const [tasks, segments] = [unpack(packed.tasks), unpack(packed.segments)];
  // A task that was continued on another worker has two rows.
  const [firstRow, lastRow] = [new Int32Array(tasks.rows), new Int32Array(tasks.rows)];
  segments.task.forEach((task, at) => (firstRow[task] = lastRow[task] = segments.row[at]));
  segments.task.forEach((task, at) => {
    if (segments.start[at] === tasks.start[task]) firstRow[task] = segments.row[at];
    if (segments.end[at] === tasks.end[task]) lastRow[task] = segments.row[at];
  });
  return {
    ...packed,
    name,
    tasks,
    segments,
    firstRow,
    lastRow,
    waits: unpack(packed.waits),
    counts: unpack(packed.counts),
    /** Where the address has the task that the reader has clicked. */
    key: "task",
  };
}

/**
 * The picked task, then the one that it waited for last, and so on.
 * @param {Graph} graph
 * @param {number} steps
 */
export function chainOf({ tasks, key }, steps) {
  const chain = [];
  for (let task = numbers(key)[0]; task in tasks.cause && chain.length <= steps; task = tasks.cause[task]) chain.push(task);
  return chain;
}

/**
 * The task that ran nearest to `time` in a row, if it is within `slack`. A highlighted one that is
 * thinner than that is drawn over its neighbours, so it wins.
 * @param {Graph} graph
 * @param {(segment: number) => boolean} isInRow
 * @param {number} time
 * @param {number} slack
 * @param {(task: number) => number} emphasis
 */
export function taskAt({ segments }, isInRow, time, slack, emphasis) {
  let [nearest, least] = [-1, Infinity];
  for (let at = 0; at < segments.rows; at += 1) {
    const distance = Math.max(segments.start[at] - time, time - segments.end[at], 0);
    if (distance > slack || !isInRow(at)) continue;
    const isThin = segments.end[at] - segments.start[at] < slack;
    const score = distance - (isThin ? 2 * slack * emphasis(segments.task[at]) : 0);
    if (score < least) [nearest, least] = [at, score];
  }
  return nearest < 0 ? null : segments.task[nearest];
}

/**
 * @param {Graph} graph
 * @returns {Record<string, (task: number) => Cell>}
 */
function factsOf({ tasks, iterations, analysis, firstRow, origin }) {
  /** @param {Float64Array} times @returns {(task: number) => Cell} */
  const moment = (times) => (task) => [showTime(origin + times[task], (tasks.end[task] - tasks.start[task]) / 100), times[task]];
  return {
    Time: (task) => figure(tasks.time[task] / 1e9, "seconds"),
    Thread: (task) => figure(analysis.workers[firstRow[task]].thread, "count"),
    Created: moment(tasks.created),
    Ready: moment(tasks.ready),
    Start: moment(tasks.start),
    End: moment(tasks.end),
    Priority: (task) => figure(tasks.priority[task], "count"),
    Iteration: (task) => [iterations[tasks.iteration[task]]?.[0] ?? "", tasks.iteration[task]],
  };
}

/**
 * @param {Graph} graph
 * @param {number} task
 * @returns {Tip}
 */
export function describeTask(graph, task) {
  const { tasks, types } = graph;
  const remarks = [`task ${task}`, tasks.outlier[task] && "outlier", tasks.critical[task] && "on the critical path"];
  return {
    title: types[tasks.type[task]],
    detail: remarks.filter(Boolean).join(", "),
    facts: Object.entries(factsOf(graph)).map(([name, cell]) => cell(task)[0] !== "" && [name, cell(task)[0]]),
  };
}

/**
 * @param {string} name
 * @param {Graph} graph
 * @param {number[]} listed
 */
export function taskSheet(name, graph, listed) {
  const { tasks, types, origin } = graph;
  return sheetOf(name, listed, { Type: (task) => [types[tasks.type[task]], null, null, `  task ${task}`], ...factsOf(graph) }, (task) => ({
    task,
    path: joinPath([types[tasks.type[task]]]),
    time: [(origin + tasks.start[task]) / 1e9, (origin + tasks.end[task]) / 1e9],
  }));
}
