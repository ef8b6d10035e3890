// Scales, ticks and the frame of a plot.

/** @import { Box } from "viewer/chart/marks.js" */
import { label, largest } from "viewer/chart/marks.js";
import { svg } from "viewer/dom.js";

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {(value: number) => number} place The pixel of a value.
 * @property {[value: number, text: string][]} ticks
 */

/**
 * @param {[number, number]} domain
 * @param {[number, number]} range
 * @returns {(value: number) => number}
 */
export function linear([low, high], [from, to]) {
  return (value) => from + ((value - low) / (high - low || 1)) * (to - from);
}

/**
 * @param {[number, number]} domain
 * @param {[number, number]} range
 * @returns {(value: number) => number}
 */
export function logarithmic([low, high], range) {
  const place = linear([Math.log(low), Math.log(high)], range);
  return (value) => place(Math.log(value));
}

/**
 * 1, 2 or 5 times a power of ten: the least that covers `extent` in `count` steps.
 * @param {number} extent
 * @param {number} count
 */
export function roundStep(extent, count) {
  const exact = (extent || 1) / count;
  const power = 10 ** Math.floor(Math.log10(exact));
  return power * ([1, 2, 5].find((factor) => factor * power >= exact) ?? 10);
}

/**
 * A vertical axis from 0 to a round value that is at least `most`.
 * @param {string} title
 * @param {Box} box
 * @param {number} most
 * @param {(value: number) => string} text
 * @returns {Axis}
 */
export function valueAxis(title, box, most, text) {
  const step = roundStep(most, 6);
  const steps = Math.max(Math.ceil(most / step), 1);
  return {
    title,
    place: linear([0, steps * step], [box.y + box.height, box.y]),
    ticks: Array.from({ length: steps + 1 }, (_, at) => [at * step, text(at * step)]),
  };
}

/**
 * Whole powers of `base` around `values`.
 * @param {string} title
 * @param {number} base
 * @param {number[]} values
 * @param {[number, number]} range
 * @param {(value: number) => string} text
 * @returns {Axis}
 */
export function powersAxis(title, base, values, range, text) {
  const exponents = values.map((value) => Math.log2(value) / Math.log2(base));
  const low = exponents.length ? Math.floor(exponents.reduce((a, b) => Math.min(a, b))) : 0;
  const high = low + Math.max(Math.ceil(largest(exponents.map((each) => each - low))), 1);
  return {
    title,
    place: logarithmic([base ** low, base ** high], range),
    ticks: wholeTicks(low, high, 8).map((exponent) => [base ** exponent, text(base ** exponent)]),
  };
}

/**
 * Round whole numbers from `first` to `last`, about `count` of them.
 * @param {number} first
 * @param {number} last
 * @param {number} count
 */
export function wholeTicks(first, last, count) {
  const step = Math.max(roundStep(last - first, count), 1);
  const start = Math.ceil(first / step);
  return Array.from({ length: Math.floor(last / step) - start + 1 }, (_, at) => (start + at) * step);
}

/**
 * Grid lines, tick labels and titles. Needs 68 pixels left of `box` and 44 below it.
 * @param {Box} box
 * @param {Axis} x
 * @param {Axis} y
 * @param {{grid?: boolean}} options
 */
export function frame(box, x, y, { grid = true } = {}) {
  const bottom = box.y + box.height;
  /** @param {number} at @param {string} kind */
  const rule = (at, kind) => svg("line", { x1: box.x, x2: box.x + box.width, y1: at, y2: at, class: kind });
  const turned = { transform: `translate(${box.x - 60} ${box.y + box.height / 2}) rotate(-90)` };
  return svg("g", {}, [
    ...y.ticks.map(([value]) => grid && rule(y.place(value), "grid")),
    ...y.ticks.map(([value, text]) => label(box.x - 8, y.place(value), text, "end", "faint")),
    ...x.ticks.map(([value, text]) => label(x.place(value), bottom + 13, text, "middle", "faint")),
    grid && rule(bottom, "axis"),
    label(box.x + box.width / 2, bottom + 34, x.title, "middle"),
    svg("g", turned, label(0, 0, y.title, "middle")),
  ]);
}

/**
 * A horizontal axis over ranks that share the width of `box` equally. Values are positions in `ranks`.
 * @param {Box} box
 * @param {number[]} ranks
 * @returns {Axis}
 */
export function rankAxis(box, ranks) {
  return {
    title: "Rank",
    place: linear([-0.5, ranks.length - 0.5], [box.x, box.x + box.width]),
    ticks: wholeTicks(0, ranks.length - 1, box.width / 40).map((at) => [at, String(ranks[at])]),
  };
}

/**
 * Room for several framed plots: side by side if they fit, or else one below the other.
 * @param {number} count
 * @param {number} width
 * @param {number} top
 * @param {number} height Of each.
 */
export function plotBoxes(count, width, top, height) {
  const [LEFT, RIGHT, BELOW, NARROWEST] = [70, 24, 54, 330];
  const across = width >= count * NARROWEST ? count : 1;
  const boxes = Array.from({ length: count }, (_, at) => ({
    x: LEFT + ((at % across) * width) / across,
    y: top + Math.floor(at / across) * (height + BELOW),
    width: width / across - LEFT - RIGHT,
    height,
  }));
  return { boxes, bottom: boxes[count - 1].y + height + BELOW - 10 };
}
