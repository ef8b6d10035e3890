// The data that src/commands/report/sampled.rs serialises. Times are seconds, as means over ranks.

/** @import { Packed } from "viewer/columns.js" */
/** @import { Source } from "viewer/listing.js" */

/**
 * @typedef {object} Samples
 * @property {number} length
 * @property {number} slices
 * @property {number} slice_seconds
 * @property {number} ticks_per_second
 * @property {boolean} has_python
 * @property {{from: number, to: number, function: string | null}[]} phases
 * @property {Packed<"slice" | "stack" | "activity" | "nanoseconds">} cells
 * @property {Packed<"caller">} callers
 * @property {Places} lines
 * @property {Places} functions
 * @property {(Source & {name: string})[]} files
 *
 * @typedef {{name: string, file: number | null, line: number | null}} Place
 * @typedef {{places: Place[], stacks: Packed<"owner" | "entered">}} Places
 *
 * @typedef {number[]} Mix Seconds of each activity, in the order of KINDS.
 * @typedef {{own: Mix, inclusive: Mix}} Times
 * @typedef {Times & {id: number, place: Place}} Row
 */

export {};
