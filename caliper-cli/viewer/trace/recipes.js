// Charts that answer common questions. The first is the one that the builder opens with.

/** @import { Operator } from "viewer/trace/binning.js" */
/** @import { Subject } from "viewer/trace/fields.js" */
import { COUNT } from "viewer/trace/fields.js";

export const SHAPES = /** @type {const} */ (["Y histogram", "X histogram", "2-D plot"]);

/** @typedef {{subject: Subject, shape: typeof SHAPES[number], x: string, y: string, metric: string, operator: Operator}} Recipe */

/** @type {[string, Subject, string | null, string | null, Operator, string][]} Name, subject, x, y, operator and metric. */
const TABLE = [
  ["Time by function", "Functions", null, "Function", "Sum", "Duration"],
  ["Load by rank", "Functions", "Process", "Function", "Sum", "Duration"],
  ["Waiting by function", "Functions", null, "Function", "Sum", "Waiting"],
  ["Phases and period", "Functions", "Time range", "Function", "Sum", "Time range"],
  ["Long calls", "Functions", "Exit time", "Duration", "Maximum", "Duration"],
  ["Message pattern", "Messages", "Sender", "Receiver", "Maximum", "Duration"],
  ["Slowest message by receiver", "Messages", null, "Receiver", "Maximum", "Duration"],
  ["Slowest message over time", "Messages", "Receive time", null, "Maximum", "Duration"],
  ["Messages over time", "Messages", "Send time", null, "Sum", COUNT],
  ["Time by message size", "Messages", "Bytes", null, "Sum", "Duration"],
  ["Waiting by send and receive function", "Messages", "Send function", "Receive function", "Sum", "Waiting"],
];

/** @type {(Recipe & {name: string})[]} */
export const RECIPES = TABLE.map(([name, subject, x, y, operator, metric]) => ({
  name,
  subject,
  shape: x && y ? "2-D plot" : x ? "X histogram" : "Y histogram",
  x: x ?? "Time range",
  y: y ?? "Duration",
  operator,
  metric,
}));
