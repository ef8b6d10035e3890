// Draws a grid of bins as a histogram or as cells.

/** @import { Axis } from "viewer/chart/axes.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Area, Range } from "viewer/chart/zoom.js" */
/** @import { Bins, Grid, Scale } from "viewer/trace/binning.js" */
import { linear, roundStep, wholeTicks } from "viewer/chart/axes.js";
import { colourBar, sequential } from "viewer/chart/colour.js";
import { label, largest, legend, rect } from "viewer/chart/marks.js";
import { showTimes, timeAxis } from "viewer/chart/time-axis.js";
import { svg } from "viewer/dom.js";
import { shortened, textWidth } from "viewer/names.js";
import { kindColour } from "viewer/trace/colourings.js";
import { showValue } from "viewer/trace/fields.js";

/** Cells of one shade share a path, which keeps thousands of them quick. */
const SHADES = 48;
/** The least value must not look like none. */
const FAINTEST = 0.2;
const MOST_KEYS = 30;
const WIDEST_LABEL = 200;

/** @param {number} share */
const shade = (share) => sequential(FAINTEST + (1 - FAINTEST) * share);

/**
 * @param {Scale} scale
 * @param {number} level
 */
function levelText({ field, levels }, level) {
  return field && levels && level in levels ? showValue(field, levels[level], "exact") : "";
}

/**
 * "Sender 3", or "Duration 1.0 ms to 2.5 ms".
 * @param {Scale} scale
 * @param {Range} range
 */
function describeRange(scale, [from, to]) {
  const { field, levels } = scale;
  if (!field) return "";
  if (levels) {
    const ends = [Math.round(from), Math.min(Math.round(to), levels.length) - 1];
    return `${field.name} ${[...new Set(ends)].map((level) => levelText(scale, level)).join(" to ")}`;
  }
  return `${field.name} ${field.kind === "bytes" ? [from, to].map((end) => showValue(field, end)).join(" to ") : showTimes([from, to])}`;
}

/**
 * @param {Scale[]} scales
 * @param {Area} area
 */
export function describeArea([x, y], area) {
  return [describeRange(x, area.x), describeRange(y, area.y)].filter(Boolean).join(", ");
}

/**
 * @param {Bins} bins
 * @param {number} bin
 * @returns {Range}
 */
export function binRange({ start, size }, bin) {
  return [start + bin * size, start + (bin + 1) * size];
}

/**
 * Pixels that the labels of a vertical axis need, with its title.
 * @param {Scale} scale
 */
export function leftMargin(scale) {
  const widths = scale.levels?.slice(-500).map((_, at, last) => textWidth(levelText(scale, (scale.levels?.length ?? 0) - last.length + at)));
  return Math.round(Math.min(largest(widths ?? [80]), WIDEST_LABEL)) + 40;
}

/**
 * @param {Scale} scale
 * @param {Range} view
 * @param {Range} pixels
 * @param {boolean} isLevel
 * @returns {Axis}
 */
function fieldAxis(scale, view, pixels, isLevel) {
  const [field, place, length] = [scale.field, linear(view, pixels), Math.abs(pixels[1] - pixels[0])];
  const title = field?.name ?? "";
  if (scale.levels) {
    const [first, end] = view.map(Math.round);
    const sample = wholeTicks(first, end - 1, 30).map((level) => textWidth(levelText(scale, level)));
    const room = isLevel ? Math.min(largest(sample), 90) + 10 : 15;
    const step = Math.max(roundStep(end - first, length / room), 1);
    const widest = isLevel ? (length * step) / (end - first) - 4 : WIDEST_LABEL;
    const levels = wholeTicks(first, end - 1, length / room);
    const texts = shortened(levels.map((level) => levelText(scale, level)), widest);
    return { title, place, ticks: levels.map((level, at) => [level + 0.5, texts[at]]) };
  }
  if (field?.kind !== "bytes") return timeAxis(title, view, pixels);
  return { title, place, ticks: wholeTicks(...view, 7).map((value) => [value, showValue(field, value, "tick")]) };
}

/**
 * Along the bars. Bars of labels have no length to tell, so they are all full.
 * @param {Grid} grid
 * @param {string} title
 * @param {number} most
 * @param {Range} pixels
 * @returns {Axis}
 */
function metricAxis({ metric }, title, most, pixels) {
  if (metric.kind === "label") return { title, place: (value) => pixels[Number.isNaN(value) ? 0 : 1], ticks: [] };
  const step = Math.max(roundStep(most, 6), 1);
  const end = Math.max(Math.ceil(most / step), 1) * step;
  const place = linear([0, end], pixels);
  const ticks = Array.from({ length: end / step + 1 }, (_, at) => at * step);
  return { title, place: (value) => place(value || 0), ticks: ticks.map((value) => [value, showValue(metric, value, "tick")]) };
}

/**
 * The colour of a value, and the key to it.
 * @param {Grid} grid
 * @param {string} title
 * @param {Box} box
 */
function colouring({ metric, values, filled }, title, box) {
  const [present, top] = [filled.map((cell) => values[cell]), box.y + box.height + 58];
  if (metric.kind === "label") {
    const levels = [...new Set(present)].sort((one, other) => one - other);
    const colours = new Map(levels.map((level, at) => [level, metric.colours?.[level] ?? kindColour(at)]));
    const colour = (/** @type {number} */ value) => colours.get(value) ?? "";
    const entries = levels.slice(0, MOST_KEYS).map((level) => /** @type {[string, string]} */ ([showValue(metric, level), colour(level)]));
    return { colour, ...legend(box.x, top, box.width, entries) };
  }
  const most = largest(present);
  const least = metric.kind === "time" ? present.reduce((one, other) => Math.min(one, other), most) : 0;
  const bar = { x: box.x + box.width - 240, y: top - 4, width: 240, height: 8 };
  return {
    colour: (/** @type {number} */ value) => shade(Math.round(((value - least) / (most - least) || 0) * SHADES) / SHADES),
    marks: svg("g", {}, [label(bar.x - 10, top, title, "end", "faint"), colourBar(bar, shade, [least, most].map((end) => showValue(metric, end)))]),
    bottom: top + 24,
  };
}

/**
 * Listed values run downwards, like the ranks of the timeline.
 * @param {Scale} scale
 */
export function growsUpwards(scale) {
  return !scale.levels;
}

/**
 * @param {Grid} grid
 * @param {string} title Of the metric.
 * @param {Area} view
 * @param {Box} box
 */
export function drawGrid(grid, title, view, box) {
  const { x, y, values, filled } = grid;
  const [right, bottom, most] = [box.x + box.width, box.y + box.height, largest(filled.map((cell) => values[cell]))];
  const across = x.scale.field ? fieldAxis(x.scale, view.x, [box.x, right], true) : metricAxis(grid, title, most, [box.x, right]);
  /** @type {Range} */
  const upright = growsUpwards(y.scale) ? [bottom, box.y] : [box.y, bottom];
  const up = y.scale.field ? fieldAxis(y.scale, view.y, upright, false) : metricAxis(grid, title, most, upright);

  /** @param {Bins} bins @param {number} bin @param {Axis} axis @param {number} end @param {number} value */
  function side(bins, bin, { place }, end, value) {
    // NaN stands for the foot of a bar.
    const ends = bins.scale.field ? binRange(bins, bin).map((edge) => place(Math.min(edge, end))) : [place(NaN), place(value)];
    const length = Math.abs(ends[1] - ends[0]);
    const isBar = !x.scale.field || !y.scale.field;
    const gap = !bins.scale.field || length < 5 ? 0 : isBar && bins.scale.levels ? Math.max(length / 5, length - 48) : 1;
    return [Math.min(...ends) + gap / 2, Math.max(length - gap, 1)];
  }
  /** @param {number} cell @returns {Box} */
  function boxOf(cell) {
    const [left, width] = side(x, cell % x.count, across, view.x[1], values[cell]);
    const [top, height] = side(y, Math.floor(cell / x.count), up, view.y[1], values[cell]);
    return { x: left, y: top, width, height };
  }
  const key = colouring(grid, title, box);
  const paths = [...Map.groupBy(filled, (cell) => key.colour(values[cell]))].map(([colour, cells]) => {
    const outlines = cells.map(boxOf).map(({ x, y, width, height }) => `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}h${(-width).toFixed(1)}z`);
    return svg("path", { d: outlines.join(""), style: `fill: ${colour}` });
  });
  const marks = [
    Boolean(x.scale.field && y.scale.field) && rect(box, "var(--heat-0)"),
    ...across.ticks.map(([value]) => !x.scale.field && svg("line", { x1: across.place(value), x2: across.place(value), y1: box.y, y2: bottom, class: "grid" })),
    ...up.ticks.map(([value]) => !y.scale.field && svg("line", { x1: box.x, x2: right, y1: up.place(value), y2: up.place(value), class: "grid" })),
    ...across.ticks.map(([value, text]) => label(across.place(value), bottom + 13, text, "middle", "faint")),
    ...up.ticks.map(([value, text]) => label(box.x - 8, up.place(value), text, "end", "faint")),
    label(box.x + box.width / 2, bottom + 34, across.title, "middle"),
    svg("g", { transform: `translate(10 ${box.y + box.height / 2}) rotate(-90)` }, label(0, 0, up.title, "middle")),
    svg("g", { class: "bins", "shape-rendering": "crispEdges" }, paths),
    key.marks,
  ];
  return { marks: svg("g", {}, marks), bottom: key.bottom, boxOf };
}
