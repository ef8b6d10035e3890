// The data that src/commands/report serialises, and the interface of a view.

/** @import { Screen, Sheet } from "viewer/table/types.js" */

/**
 * @typedef {object} View
 * @property {(context: Context) => boolean} applies Whether the report has data for it.
 * @property {(context: Context) => import("viewer/dom.js").Child[]} render
 * @property {(context: Context) => (string | null)[]} [subject] The heading and its facts, of a page that is not about the chosen run.
 *
 * @typedef {object} Context
 * @property {Report} report
 * @property {Run} run The run that the reader has picked.
 * @property {number} width Pixels inside a panel.
 *
 * @typedef {"seconds" | "bytes" | "count" | "share" | "factor"} Unit
 * @typedef {"compute" | "mpi" | "startup"} Activity
 * @typedef {Record<Activity, number>} Split
 *
 * @typedef {object} Report
 * @property {string | null} title
 * @property {string} version
 * @property {Run[]} runs
 * @property {number} largest The run with most ranks and threads.
 * @property {Screen[][]} differences By A, then by B if that is another run.
 * @property {Study | null} scaling
 * @property {import("viewer/scaling/types.js").Fits | null} fits
 * @property {Network | null} network
 * @property {[Screen, Sheet] | null} network_screen With a table of every size.
 *
 * @typedef {object} Run
 * @property {string} name No two runs have the same.
 * @property {{command: string | null, ranks: number, threads: number, notes: string[], seconds: Split}} summary
 * @property {{cores: Screen, summary: Screen, tree: Sheet, imbalance: Screen | null, activity: Screen[], iterations: Screen[], metadata: Screen, ranks: Sheet}} screens
 * @property {string} coverage
 * @property {TreeNode[]} nodes
 * @property {Weights[]} weights
 * @property {{rank: number, seconds: Split, sent: [to: number, messages: number, bytes: number][], memory?: Memory}[]} ranks
 * @property {Heat[]} heat
 * @property {Loop[]} loops
 * @property {import("viewer/trace/types.js").Timeline | null} timeline
 * @property {import("viewer/tasks/types.js").Tasks | null} tasks
 * @property {import("viewer/sampled/types.js").Samples | null} samples
 *
 * @typedef {{name: string, parent: number | null, source: string | null, activity: Activity, entered: number, estimated: boolean, visits: number | null, lengths?: [seconds: number, visits: number][]}} TreeNode
 * @typedef {{seconds_per_point: number, points: [heap: number, resident: number][]}} Memory
 * @typedef {{name: string, unit: Unit, values: number[], subtree: number[]}} Weights
 * @typedef {{node: number, mean: number, imbalance: number, values: number[]}} HeatRow
 * @typedef {{name: string, rows: HeatRow[]}} Heat
 *
 * @typedef {{min: number, max: number, sum: number, ranks: number, max_rank: number}} Spread
 * @typedef {{first: number, iterations: number, seconds: Spread}} Block
 * @typedef {{name: string, stride: number, blocks: Block[]}} Loop
 *
 * @typedef {{value: number, speedup: number | null, efficiency: number | null}} Point
 * @typedef {{name: string, path: string, points: Point[], plotted: boolean}} Series
 *
 * @typedef {object} Study
 * @property {boolean} is_weak
 * @property {string} axis
 * @property {string} measure
 * @property {Screen[]} screens Strong, and weak.
 * @property {number[]} workers
 * @property {string[]} labels
 * @property {Series[]} strong
 * @property {Series[]} weak
 *
 * @typedef {{from_bytes: number, to_bytes: number, latency: number | null, bandwidth: number | null, error: number}} NetworkPiece
 * @typedef {{bytes: number, min: number, median: number, spread: number, first: number}} NetworkPoint
 * @typedef {{operation: string, ranks: number, pieces: NetworkPiece[], points: NetworkPoint[]}} NetworkSeries
 *
 * @typedef {{label: string, ranks: number, series: NetworkSeries[]}} Network
 */

export {};
