// The data that src/commands/report/timeline serialises. Times are nanoseconds.

/** @import { Packed } from "viewer/columns.js" */

/**
 * @typedef {object} Timeline
 * @property {[number, number]} time
 * @property {[number, number]} parallel
 * @property {string[]} communicators
 * @property {Thread[]} threads
 * @property {Packed<"start" | "end" | "site" | "region" | "sent" | "received" | "sends" | "receives">} states
 * @property {number[]} unreturned The states of calls whose return is not in the trace.
 * @property {Packed<"start" | "region" | "blocked">} steps
 * @property {Packed<"send" | "receive" | "communicator" | "tag" | "bytes" | "waited">} messages
 * @property {Packed<"state" | "length" | "kind" | "lateRank" | "causeRank" | "causeRegion">} waits
 * @property {string[]} wait_kinds
 * @property {Packed<"thread" | "start" | "end">} legs
 * @property {{name: string, parent: number | null, place: Place | null}[]} regions
 * @property {{name: string, frames: Frame[]}[]} sites
 * @property {SourceFile[]} files
 * @property {import("viewer/table/types.js").Screen} screen
 *
 * @typedef {{rank: number, number: number, host: string, leads: boolean, states: [number, number], steps: [number, number]}} Thread
 * @typedef {[file: number, line: number]} Place
 * @typedef {{name: string, place: Place | null, module: string, offset: string, library: boolean}} Frame
 * @typedef {import("viewer/listing.js").Source & {library: boolean}} SourceFile
 */

export {};
