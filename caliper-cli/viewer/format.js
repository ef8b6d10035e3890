// Numbers exactly as `Unit::show` prints them. A test compares the two.

/** @import { Unit } from "viewer/types.js" */

/** @type {Record<"seconds" | "bytes", [number, string][]>} */
const SCALES = {
  seconds: [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]],
  bytes: [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]],
};

/**
 * Unlike `toFixed`, it rounds an exact half to the even digit. A zero keeps its sign.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
  const isHalf = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  const below = Math.trunc(value * 10 ** decimals);
  return (isHalf && below % 2 === 0 ? below / 10 ** decimals || value / 2 : value).toFixed(decimals);
}

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  if (size < 0.01 || size >= 1e15) return value.toExponential(2).replace("+", "");
  return fixed(value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/**
 * @param {number | null} value
 * @param {Unit} unit
 */
export function show(value, unit) {
  if (value === null) return "";
  if (unit === "share") return `${fixed(value * 100, 1)}%`;
  if (unit === "factor") return fixed(value, 2);
  if (value === 0) return "0";
  if (unit === "count") return Number.isInteger(value) && Math.abs(value) < 1e15 ? String(value) : threeDigits(value);
  if (unit === "bytes" && Math.abs(value) < 1e3) return `${fixed(value, 0)} B`;
  const scales = SCALES[unit];
  const [size, name] = scales.find(([size]) => Math.abs(value) >= size * 0.9995) ?? scales[scales.length - 1];
  return `${threeDigits(value / size)} ${name}`;
}

/**
 * Without the trailing zeros, for an axis.
 * @param {number} value
 * @param {Unit} unit
 */
export function showTick(value, unit) {
  return show(value, unit).replace(/\.0+(?!\d)|(?<=\.\d*[1-9])0+(?!\d)/, "");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * "rank 3", or "ranks 4–7" for a bin.
 * @param {string} noun
 * @param {number} first
 * @param {number} last
 */
export function span(noun, first, last) {
  return first === last ? `${noun} ${first}` : `${noun}s ${first}–${last}`;
}

/** @param {string} title */
export const slug = (title) => title.toLowerCase().replaceAll(" ", "-");
