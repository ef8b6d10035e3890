// Sorts items into the bins of a chart, and gives each bin one value.

/** @import { Area, Range } from "viewer/chart/zoom.js" */
/** @import { Field, Items } from "viewer/trace/fields.js" */

/**
 * @typedef {object} Scale A field as an axis.
 * @property {Field | null} field Null along the bars of a histogram.
 * @property {number[] | null} levels If values are listed, the nth has the coordinates from n to n + 1.
 * @property {Range} whole
 * @property {Float64Array} low The coordinate of each item.
 * @property {Float64Array} high The same, unless the field is a range.
 *
 * @typedef {{scale: Scale, start: number, size: number, count: number}} Bins
 * @typedef {typeof OPERATORS[number]} Operator
 * @typedef {ReturnType<typeof aggregate>} Grid
 */

const OPERATORS = /** @type {const} */ (["Sum", "Maximum", "Minimum", "Average", "Fair"]);
/** Programs send few sizes, and those differ by orders of magnitude, so a list shows them best. */
const MOST_LISTED_SIZES = 40;

/** @param {Field} metric */
export function operatorsFor(metric) {
  return OPERATORS.filter((operator) => operator === "Fair" || metric.kind !== "label");
}

/**
 * The distinct values in ascending order, and each item's coordinate among them.
 * @param {Float64Array} values Whole numbers.
 * @param {number[]} always Are listed even if no item has them.
 * @param {number} most With more, there is no list.
 */
function listed(values, always, most) {
  const numbers = new Map(always.map((level, number) => [level, number]));
  // Asking the map for every item would take most of a redraw.
  const [recent, recentNumbers] = [new Float64Array(256).fill(NaN), new Uint32Array(256)];
  const places = new Float64Array(values.length);
  for (let at = 0; at < values.length; at += 1) {
    const value = values[at];
    const slot = value & 255;
    if (recent[slot] !== value) {
      if (!numbers.has(value) && numbers.set(value, numbers.size).size > most) return null;
      recent[slot] = value;
      recentNumbers[slot] = numbers.get(value) ?? 0;
    }
    places[at] = recentNumbers[slot];
  }
  const levels = [...numbers.keys()].sort((one, other) => one - other);
  const middles = new Float64Array(levels.length);
  levels.forEach((level, at) => (middles[numbers.get(level) ?? 0] = at + 0.5));
  for (let at = 0; at < places.length; at += 1) places[at] = middles[places[at]];
  return { levels, low: places, high: places };
}

/**
 * @param {Items} items
 * @param {Field | null} field
 * @returns {Scale}
 */
export function scaleOf(items, field) {
  if (!field) {
    const zeros = new Float64Array(items.ids.length);
    return { field, levels: null, whole: [0, 1], low: zeros, high: zeros };
  }
  const [low, high] = (field.kind === "range" ? [items.start, items.end] : [field, field]).map(items.column);
  const mostLevels = field.kind === "label" ? Infinity : field.kind === "bytes" ? MOST_LISTED_SIZES : 0;
  const list = mostLevels > 0 && listed(low, field.levels ?? [], mostLevels);
  if (list) return { field, whole: [0, Math.max(list.levels.length, 1)], ...list };
  let [least, most] = [field.kind === "time" || field.kind === "range" ? (low[0] ?? 0) : 0, 0];
  for (let at = 0; at < low.length; at += 1) {
    if (low[at] < least) least = low[at];
    if (high[at] > most) most = high[at];
  }
  return { field, levels: null, whole: [least, most + 1], low, high };
}

/**
 * @param {Scale} scale
 * @param {Range} view
 * @param {number} most
 * @returns {Bins}
 */
export function binsOf(scale, [from, to], most) {
  if (!scale.field) return { scale, start: 0, size: 1, count: 1 };
  if (!scale.levels) return { scale, start: from, size: (to - from) / most, count: most };
  const [start, levels] = [Math.round(from), Math.round(to - from)];
  // Listed values get thinner bins before they have to share one.
  const size = Math.ceil(levels / (2 * most));
  return { scale, start, size, count: Math.ceil(levels / size) };
}

/**
 * The states or messages that reach into `area`.
 * @param {Items} items
 * @param {Scale[]} scales
 * @param {Area} area
 */
export function itemsWithin({ ids }, [x, y], area) {
  return ids.filter((_, at) => x.high[at] >= area.x[0] && x.low[at] < area.x[1] && y.high[at] >= area.y[0] && y.low[at] < area.y[1]);
}

/**
 * Cells go by rows. An item counts in every bin that its time range reaches.
 * @param {Items} items
 * @param {Bins} x
 * @param {Bins} y
 * @param {Field} metric
 * @param {Operator} operator
 */
export function aggregate(items, x, y, metric, operator) {
  const cells = x.count * y.count;
  const [values, counts, scores] = [new Float64Array(cells), new Uint32Array(cells), new Float64Array(cells).fill(-Infinity)];
  /** The item that decided each cell's value, or added most to it. */
  const examples = new Uint32Array(cells);
  const amounts = items.column(metric);
  const [adds, isFair, sign] = [operator === "Sum" || operator === "Average", operator === "Fair", operator === "Minimum" ? -1 : 1];
  const [cutsX, cutsY] = [x, y].map(({ scale }) => metric.kind === "range" && scale.field?.kind === "range");
  const { scale: { low: xLow, high: xHigh }, start: xStart, size: xSize } = x;
  const { scale: { low: yLow, high: yHigh }, start: yStart, size: ySize } = y;

  for (let at = 0; at < amounts.length; at += 1) {
    const left = (xLow[at] - xStart) / xSize;
    const right = (xHigh[at] - xStart) / xSize;
    const top = (yLow[at] - yStart) / ySize;
    const bottom = (yHigh[at] - yStart) / ySize;
    for (let row = Math.max(Math.floor(top), 0); row <= bottom && row < y.count; row += 1) {
      for (let column = Math.max(Math.floor(left), 0); column <= right && column < x.count; column += 1) {
        const cell = row * x.count + column;
        let amount = amounts[at];
        if (cutsX) amount = (Math.min(right, column + 1) - Math.max(left, column)) * xSize;
        else if (cutsY) amount = (Math.min(bottom, row + 1) - Math.max(top, row)) * ySize;
        // The highest of random scores falls to each item equally often.
        const score = isFair ? Math.random() : sign * amount;
        counts[cell] += 1;
        if (adds) values[cell] += amount;
        if (score <= scores[cell]) continue;
        scores[cell] = score;
        examples[cell] = items.ids[at];
        if (!adds) values[cell] = amount;
      }
    }
  }
  if (operator === "Average") counts.forEach((count, cell) => (values[cell] /= count || 1));
  return { x, y, metric, values, counts, examples, filled: [...counts.keys()].filter((cell) => counts[cell] > 0) };
}
