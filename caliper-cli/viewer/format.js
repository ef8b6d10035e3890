// Numbers for people, rounded as the terminal rounds them.

/** @import { Unit } from "viewer/types.js" */

/** @type {Record<"seconds" | "bytes", [number, string][]>} */
const SCALES = {
  seconds: [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]],
  bytes: [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]],
};

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/**
 * @param {number | null} value
 * @param {Unit} unit
 */
export function show(value, unit) {
  if (value === null) return "";
  if (unit === "share") return `${(value * 100).toFixed(1)}%`;
  if (unit === "factor") return `${threeDigits(value)}×`;
  if (value === 0) return "0";
  if (unit === "count") return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 });
  const scales = SCALES[unit];
  const [size, name] = scales.find(([size]) => Math.abs(value) >= size * 0.9995) ?? scales[scales.length - 1];
  return `${name === "B" ? Math.round(value) : threeDigits(value / size)} ${name}`;
}

/**
 * @param {number | null} value
 * @param {Unit} unit
 */
export function showSigned(value, unit) {
  return (value !== null && value > 0 ? "+" : "") + show(value, unit).replace("-", "−");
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
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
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
