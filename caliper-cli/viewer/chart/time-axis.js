// Time axes at any zoom. Times are nanoseconds.

/** @import { Axis } from "viewer/chart/axes.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Range } from "viewer/chart/zoom.js" */
import { linear, wholeTicks } from "viewer/chart/axes.js";
import { label } from "viewer/chart/marks.js";
import { svg } from "viewer/dom.js";
import { show } from "viewer/format.js";

/** @type {[number, string][]} */
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
const TICK_SPACING = 100;

/** @param {number} nanoseconds */
export function showDuration(nanoseconds) {
  return show(nanoseconds / 1e9, "seconds");
}

/**
 * With enough digits to tell apart times that differ by `step`.
 * @param {number} time
 * @param {number} step
 * @param {number} largest Chooses the unit, so that several times can share one.
 */
export function showTime(time, step = 1, largest = time) {
  if (time === 0) return "0";
  const [size, name] = UNITS.find(([size]) => Math.abs(largest) >= size) ?? UNITS[UNITS.length - 1];
  const digits = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);
  return `${(time / size).toFixed(Math.max(digits, 0))} ${name}`;
}

/** @param {Range} range */
export function showTimes([from, to]) {
  return [from, to].map((time) => showTime(time, (to - from) / 100, to)).join(" to ");
}

/**
 * @param {string} title
 * @param {Range} times
 * @param {Range} pixels
 * @param {number} origin The time that is labelled 0.
 * @returns {Axis}
 */
export function timeAxis(title, [from, to], pixels, origin = 0) {
  const count = Math.max(Math.abs(pixels[1] - pixels[0]) / TICK_SPACING, 5);
  const ticks = wholeTicks(from - origin, to - origin, count);
  const step = ticks.length > 1 ? ticks[1] - ticks[0] : 1;
  return {
    title,
    place: linear([from, to], pixels),
    ticks: ticks.map((tick) => [origin + tick, showTime(tick, step, to - origin)]),
  };
}

/**
 * The time of the run above `box`, and the time from its left edge below. Each needs 22 pixels.
 * @param {Box} box
 * @param {Range} times
 */
export function timeRulers(box, times) {
  const right = box.x + box.width;
  /** @param {string} title @param {number} origin @param {number} edge @param {number} outwards @param {string} sign */
  function ruler(title, origin, edge, outwards, sign) {
    const { place, ticks } = timeAxis(title, times, [box.x, right], origin);
    const marks = ticks.flatMap(([time, text]) => {
      const x = place(time);
      const anchor = x < box.x + 36 ? "start" : x > right - 36 ? "end" : "middle";
      return [
        svg("line", { x1: x, x2: x, y1: edge, y2: edge + 4 * outwards, class: "axis" }),
        label(x, edge + 13 * outwards, time > origin ? sign + text : text, anchor, "faint"),
      ];
    });
    return svg("g", { role: "group", "aria-label": title }, marks);
  }
  return [ruler("Absolute time", 0, box.y, -1, ""), ruler("Relative time", times[0], box.y + box.height, 1, "+")];
}
