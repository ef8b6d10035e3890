// The data that src/report serialises, and the interface of a view.

/**
 * @typedef {object} View
 * @property {(context: Context) => boolean} applies Whether the report has data for it.
 * @property {(context: Context) => HTMLElement} render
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
 * @property {Difference[]} differences
 * @property {Study | null} scaling
 * @property {Network | null} network
 *
 * @typedef {object} Run
 * @property {Summary} summary
 * @property {string} coverage
 * @property {Record<string, string>} metadata
 * @property {TreeNode[]} nodes
 * @property {number[]} largest
 * @property {ColumnValues[]} columns
 * @property {{rank: number, seconds: Split, sent: [to: number, messages: number, bytes: number][]}[]} ranks
 * @property {Heat[]} heat
 * @property {Loop[]} loops
 * @property {import("viewer/trace/types.js").Timeline | null} timeline
 * @property {import("viewer/tasks/types.js").Tasks | null} tasks
 * @property {import("viewer/sampled/types.js").Samples | null} samples
 *
 * @typedef {object} Summary
 * @property {string} file
 * @property {string | null} command
 * @property {number} ranks
 * @property {number} threads
 * @property {string[]} notes
 * @property {number} elapsed
 * @property {Split} seconds
 * @property {number} mpi_share
 * @property {{load_balance: number, communication: number, parallel: number} | null} efficiency
 * @property {{name: string, value: number} | null} imbalance
 * @property {{utilisation: number, threads: number} | null} thread_use
 * @property {{share: number} | null} overhead
 * @property {{path: string, value: number, share: number | null, estimated: boolean}[]} top
 * @property {{topic: string, needs_attention: boolean, lines: string[]}[]} findings
 *
 * @typedef {object} TreeNode
 * @property {string} name
 * @property {number | null} parent
 * @property {string | null} source
 * @property {Activity} activity
 * @property {number} entered
 * @property {boolean} estimated
 * @property {boolean} hot
 * @property {number} exclusive
 * @property {number} inclusive
 * @property {number} min
 * @property {number} max
 * @property {number | null} imbalance
 * @property {number | null} wall
 * @property {number | null} visits
 * @property {number | null} utilisation
 *
 * @typedef {{name: string, unit: Unit, is_inclusive: boolean, is_standard: boolean, values: number[], subtree: number[] | null}} ColumnValues
 * @typedef {ColumnValues & {subtree: number[]}} Weights
 * @typedef {{node: number, mean: number, imbalance: number, values: number[]}} HeatRow
 * @typedef {{name: string, rows: HeatRow[]}} Heat
 *
 * @typedef {{min: number, max: number, sum: number, ranks: number, max_rank: number}} Spread
 * @typedef {{first: number, iterations: number, seconds: Spread}} Block
 * @typedef {{name: string, stride: number, blocks: Block[]}} Loop
 *
 * @typedef {{before: number | null, after: number | null, difference: number, relative: number | null}} Change
 * @typedef {Change & {name: string, phrase: string, path: string}} NamedChange
 * @typedef {{total: Change, activities: NamedChange[], functions: NamedChange[]}} Elapsed
 * @typedef {{before: string, after: string, total: Change, rows: NamedChange[], sampled: Elapsed | null}} Difference
 *
 * @typedef {{value: number, speedup: number | null, efficiency: number | null}} Point
 * @typedef {{name: string, depth: number, points: Point[], stops_at: number | null, plotted: boolean}} Series
 *
 * @typedef {object} Study
 * @property {boolean} is_weak
 * @property {string} axis
 * @property {string} measure
 * @property {number} acceptable
 * @property {number[]} workers
 * @property {string[]} labels
 * @property {Series[]} strong
 * @property {Series[]} weak
 *
 * @typedef {{from_bytes: number, to_bytes: number, latency: number | null, bandwidth: number | null, error: number}} NetworkPiece
 * @typedef {{bytes: number, min: number, median: number, spread: number, first: number}} NetworkPoint
 * @typedef {{operation: string, ranks: number, pieces: NetworkPiece[], points: NetworkPoint[]}} NetworkSeries
 *
 * @typedef {object} Network
 * @property {string} label
 * @property {string} library
 * @property {number} ranks
 * @property {{name: string}[]} hosts
 * @property {string[]} notes
 * @property {{resolution: number, cost: number, wtick: number, is_global: boolean}} clock
 * @property {number} multiply
 * @property {NetworkSeries[]} series
 */

export {};
