// The data of src/report/tasks.rs. The analysis is in seconds, and the rest in nanoseconds.

/** @import { Packed } from "viewer/columns.js" */

/**
 * @typedef {object} Tasks
 * @property {Analysis} analysis
 * @property {string[]} types
 * @property {[tag: string, start: number, end: number][]} iterations
 * @property {Packed<"type" | "created" | "ready" | "start" | "end" | "time" | "priority" | "iteration" | "cause" | "outlier" | "critical">} tasks
 * @property {Packed<"task" | "row" | "start" | "end">} segments
 * @property {Packed<"row" | "start" | "end">} waits
 * @property {Packed<"time" | "submitted" | "ready" | "few" | "starved">} counts
 *
 * @typedef {object} Analysis
 * @property {number} tasks
 * @property {number} edges
 * @property {number} waits
 * @property {number} depth
 * @property {number} makespan
 * @property {number} work
 * @property {number} area_bound
 * @property {number} critical_path_bound
 * @property {number} starved
 * @property {{thread: number, idle_share: number}[]} workers
 * @property {{type: string, tasks: number, time: number, median: number, max: number, outliers: number, on_critical_path: number}[]} types
 * @property {{workers: number, makespan: number}[]} predictions
 */

export {};
