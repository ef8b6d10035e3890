// The data of src/commands/report/tasks.rs. The analysis is in seconds, and the rest in nanoseconds since `origin`.

/** @import { Packed } from "viewer/columns.js" */

/**
 * @typedef {object} Tasks
 * @property {Analysis} analysis
 * @property {import("viewer/table/types.js").Screen} screen
 * @property {number} origin The start of the first task, since that of the trace.
 * @property {string[]} types
 * @property {[tag: string, start: number, end: number][]} iterations
 * @property {Packed<"type" | "created" | "ready" | "start" | "end" | "time" | "priority" | "iteration" | "cause" | "outlier" | "critical">} tasks
 * @property {Packed<"task" | "row" | "start" | "end">} segments
 * @property {Packed<"row" | "start" | "end">} waits
 * @property {Packed<"time" | "submitted" | "ready" | "few" | "starved">} counts
 *
 * @typedef {object} Analysis
 * @property {number} makespan
 * @property {number} area_bound
 * @property {number} critical_path_bound
 * @property {{thread: number, idle_share: number}[]} workers
 * @property {{type: string}[]} types
 */

export {};
