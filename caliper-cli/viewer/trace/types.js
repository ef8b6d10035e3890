// The data that src/report/timeline serialises. Times are nanoseconds, but seconds in `analysis`.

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
 * @property {Analysis} analysis
 *
 * @typedef {{rank: number, number: number, host: string, leads: boolean, states: [number, number], steps: [number, number]}} Thread
 * @typedef {[file: number, line: number]} Place
 * @typedef {{name: string, place: Place | null, module: string, offset: string, library: boolean}} Frame
 * @typedef {{path: string, library: boolean, text: string | null, excerpt: number[] | null, problem: string | null}} SourceFile
 *
 * @typedef {{name: string, path: string}} Named
 * @typedef {Named & {rank: number, time: number}} Cause
 * @typedef {object} Analysis
 * @property {number} elapsed
 * @property {number} messages
 * @property {{sends: number, receives: number, collectives: number}} unmatched
 * @property {{residual_error: number | null}} clock
 * @property {Record<"parallel" | "load_balance" | "serialisation" | "transfer", number> | null} efficiency
 * @property {number} waiting
 * @property {Record<string, number>} kinds
 * @property {Cause | null} main_cause
 * @property {Cause[]} causes
 * @property {(Named & {kind: string, rank: number, function: string, source: string | null, time: number, count: number, cause: Named & {rank: number}})[]} waits
 * @property {(Named & {time: number, imbalance: number, ranks: number[]})[]} critical_path
 */

export {};
