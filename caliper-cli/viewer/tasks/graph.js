// A run's tasks, unpacked, and what is said about one of them.

/** @import { Tasks } from "viewer/tasks/types.js" */
/** @import { Tip } from "viewer/tooltip.js" */
import { showDuration, showTime } from "viewer/chart/time-axis.js";
import { unpack } from "viewer/columns.js";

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
    /** The task that the reader has clicked. @type {number | null} */
    picked: null,
  };
}

/**
 * The picked task, then the one that it waited for last, and so on.
 * @param {Graph} graph
 * @param {number} steps
 */
export function chainOf({ tasks, picked }, steps) {
  const chain = [];
  for (let task = picked ?? -1; task >= 0 && chain.length <= steps; task = tasks.cause[task]) chain.push(task);
  return chain;
}

/**
 * The task that ran nearest to `time` in a row, if it is within `slack`.
 * @param {Graph} graph
 * @param {(segment: number) => boolean} isInRow
 * @param {number} time
 * @param {number} slack
 */
export function taskAt({ segments }, isInRow, time, slack) {
  let [nearest, least] = [-1, slack];
  for (let at = 0; at < segments.rows; at += 1) {
    const distance = Math.max(segments.start[at] - time, time - segments.end[at]);
    if (distance <= least && isInRow(at)) [nearest, least] = [at, distance];
  }
  return nearest < 0 ? null : segments.task[nearest];
}

/**
 * @param {Graph} graph
 * @param {number} task
 * @returns {Tip}
 */
export function describeTask({ tasks, types, iterations, analysis, firstRow }, task) {
  const remarks = [`task ${task}`, tasks.outlier[task] && "outlier", tasks.critical[task] && "on the critical path"];
  /** @param {number} time */
  const moment = (time) => showTime(time, (tasks.end[task] - tasks.start[task]) / 100);
  return {
    title: types[tasks.type[task]],
    detail: remarks.filter(Boolean).join(", "),
    facts: [
      ["Time", showDuration(tasks.time[task])],
      ["Thread", String(analysis.workers[firstRow[task]].thread)],
      ["Created", moment(tasks.created[task])],
      ["Ready", moment(tasks.ready[task])],
      ["Start", moment(tasks.start[task])],
      ["End", moment(tasks.end[task])],
      ["Priority", String(tasks.priority[task])],
      tasks.iteration[task] >= 0 && ["Iteration", iterations[tasks.iteration[task]][0]],
    ],
  };
}
