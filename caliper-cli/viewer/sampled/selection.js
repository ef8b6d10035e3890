// What the reader has selected of a sampled run, and the sums over it.

/** @import { Mix, Places, Row, Samples, Times } from "viewer/sampled/types.js" */
import { numbers } from "viewer/address.js";
import { unpack } from "viewer/columns.js";

/** Each activity's field, which is also its colour, and its name. */
export const KINDS = [["python", "Python"], ["serial", "Serial"], ["parallel", "Parallel"], ["mpi", "MPI"], ["io", "I/O"], ["idle", "Idle"]];

/** @param {Mix} mix */
export const total = (mix) => mix.reduce((sum, part) => sum + part, 0);

/** @returns {Mix} */
const nothing = () => KINDS.map(() => 0);

/**
 * @param {Mix} sum
 * @param {Mix} part
 */
function add(sum, part) {
  part.forEach((seconds, kind) => (sum[kind] += seconds));
  return sum;
}

/** @param {Mix[]} mixes */
export const sum = (mixes) => mixes.reduce(add, nothing());

export class Selection {
  /** @type {keyof Times} */
  measure = "own";
  /** @type {Set<number>} The lines whose shares are added. */
  chosen = new Set();

  /** @param {Samples} samples */
  constructor(samples) {
    this.samples = samples;
    this.cells = unpack(samples.cells);
    this.callers = unpack(samples.callers).caller;
    /** @param {Places} each */
    const grouping = ({ places, stacks }) => ({ places, ...unpack(stacks) });
    this.groupings = { lines: grouping(samples.lines), functions: grouping(samples.functions) };
    /** The first slice, and the one after the last. */
    this.range = [0, samples.slices];
    this.bySlice = this.#sums(samples.slices, (slice) => slice);
    /** @type {Mix[]} */
    this.byStack = [];
  }

  /** Positions in KINDS. Only a run with Python lists it. */
  get kinds() {
    return [...KINDS.keys()].filter((kind) => this.samples.has_python || KINDS[kind][0] !== "python");
  }

  get seconds() {
    return sum(this.bySlice.slice(...this.range));
  }

  /** When a slice starts. @param {number} slice */
  timeOf(slice) {
    return Math.min(slice * this.samples.slice_seconds, this.samples.length);
  }

  /** Reads the address. The range takes whole slices, as --from and --to do. */
  restore() {
    const { slices, slice_seconds: step, length } = this.samples;
    const [from = 0, to = length] = numbers("range");
    this.chosen = new Set(numbers("ticked"));
    const [start, end] = [from, to].map((time) => (time < length ? Math.round(time / step) : slices));
    const first = Math.max(Math.min(start, slices - 1), 0);
    this.range = [first, Math.max(end, first + 1)];
    this.byStack = this.#sums(this.callers.length, (_, stack) => stack);
  }

  /**
   * The places that have time in the range, largest first.
   * @param {"lines" | "functions"} name
   * @returns {Row[]}
   */
  rows(name) {
    const { places, owner, entered } = this.groupings[name];
    const rows = places.map((place, id) => ({ id, place, own: nothing(), inclusive: nothing() }));
    const below = this.byStack.map((mix) => [...mix]);
    for (let stack = below.length - 1; stack >= 0; stack -= 1) {
      add(rows[owner[stack]].own, this.byStack[stack]);
      if (entered[stack] >= 0) add(rows[entered[stack]].inclusive, below[stack]);
      if (this.callers[stack] >= 0) add(below[this.callers[stack]], below[stack]);
    }
    const timed = rows.filter((row) => total(row.inclusive) > 0);
    return timed.sort((one, other) => total(other[this.measure]) - total(one[this.measure]));
  }

  /**
   * The chosen lines as one. Time in one that another of them called counts once.
   * @returns {Times}
   */
  together() {
    /** @param {keyof Times} measure */
    const seconds = (measure) => {
      const counts = this.#stacksOf(this.chosen, measure);
      return sum(this.byStack.filter((_, stack) => counts[stack]));
    };
    return { own: seconds("own"), inclusive: seconds("inclusive") };
  }

  /** A line's time in each slice of the range. @param {number} line */
  course(line) {
    const counts = this.#stacksOf(new Set([line]), this.measure);
    const [first, end] = this.range;
    return this.#sums(end - first, (slice, stack) => (counts[stack] ? slice - first : -1));
  }

  /**
   * @param {Set<number>} lines
   * @param {keyof Times} measure
   */
  #stacksOf(lines, measure) {
    const counts = new Uint8Array(this.callers.length);
    this.groupings.lines.owner.forEach((owner, stack) => {
      counts[stack] = Number(lines.has(owner) || (measure === "inclusive" && counts[this.callers[stack]] === 1));
    });
    return counts;
  }

  /**
   * @param {number} groups
   * @param {(slice: number, stack: number) => number} groupOf -1 leaves a cell out.
   */
  #sums(groups, groupOf) {
    const { slice, stack, activity, nanoseconds } = this.cells;
    const sums = Array.from({ length: groups }, nothing);
    for (let cell = 0; cell < slice.length; cell += 1) {
      const group = slice[cell] >= this.range[0] && slice[cell] < this.range[1] ? groupOf(slice[cell], stack[cell]) : -1;
      if (group >= 0) sums[group][activity[cell]] += nanoseconds[cell] / 1e9;
    }
    return sums;
  }
}
