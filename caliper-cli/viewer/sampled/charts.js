// Activities in their colours: over the run, over a line's time, and as a bar.

/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Selection } from "viewer/sampled/selection.js" */
/** @import { Mix } from "viewer/sampled/types.js" */
import { change } from "viewer/address.js";
import { frame, linear } from "viewer/chart/axes.js";
import { zoomSurface } from "viewer/chart/gestures.js";
import { bins, chart, largest, legend, rect } from "viewer/chart/marks.js";
import { showTimes, timeAxis } from "viewer/chart/time-axis.js";
import { Zoom } from "viewer/chart/zoom.js";
import { html, svg } from "viewer/dom.js";
import { show, showTick } from "viewer/format.js";
import { KINDS, sum, total } from "viewer/sampled/selection.js";
import { figure, sheetOf } from "viewer/table/cells.js";

/** A column of fewer samples would show chance more than shares. */
const TICKS_IN_A_COLUMN = 4;
const SMALL = { x: 0, y: 0, width: 110, height: 16 };

/** @param {number[]} seconds */
export const showRange = ([from, to]) => showTimes([from * 1e9, to * 1e9]);

/**
 * The slices from `first` to `end`, in runs that make a column each.
 * @param {Selection} selection
 * @param {number[]} range
 * @param {number} most
 */
function columns({ samples }, [first, end], most) {
  const ticks = samples.ticks_per_second * samples.slice_seconds * (end - first);
  const slices = Array.from({ length: end - first }, (_, at) => first + at);
  const runs = bins(slices, Math.min(most, Math.max(ticks / TICKS_IN_A_COLUMN, 24)));
  return runs.map((run) => [run[0], run[0] + run.length]);
}

/**
 * A shape for each activity, stacked to the part's share of all that the run did at that time.
 * The largest such share fills the height.
 * @param {Selection} selection
 * @param {Box} box
 * @param {number[][]} spans
 * @param {(first: number, end: number) => Mix} part
 */
function stacked(selection, box, spans, part) {
  const ends = [spans[0][0], spans[spans.length - 1][1]].map((slice) => selection.timeOf(slice));
  const x = linear([ends[0], ends[1]], [box.x, box.x + box.width]);
  const outlines = KINDS.map(() => "");
  const shares = spans.map(([first, end]) => {
    const whole = total(sum(selection.bySlice.slice(first, end)));
    return part(first, end).map((seconds) => seconds / whole || 0);
  });
  const peak = largest(shares.map(total));
  for (const [column, span] of spans.entries()) {
    const [left, right] = span.map((slice) => x(selection.timeOf(slice)).toFixed(1));
    let y = box.y + box.height;
    shares[column].forEach((share, kind) => {
      if (share === 0) return;
      const top = y - (box.height * share) / peak;
      outlines[kind] += `M${left} ${y.toFixed(1)}V${top.toFixed(1)}H${right}V${y.toFixed(1)}Z`;
      y = top;
    });
  }
  return KINDS.map(([field], kind) => outlines[kind] && svg("path", { d: outlines[kind], class: field, style: `fill: var(--${field})` }));
}

/**
 * The whole run, pale outside the selected range.
 * @param {Selection} selection
 * @param {number} width
 */
export function activityChart(selection, width) {
  const { length, slices } = selection.samples;
  const box = { x: 70, y: 28, width: width - 94, height: 130 };
  const spans = columns(selection, [0, slices], box.width / 4);
  /** @param {number} first @param {number} end */
  const mix = (first, end) => sum(selection.bySlice.slice(first, end));
  const x = timeAxis("Time", [0, length * 1e9], [box.x, box.x + box.width]);
  /** @type {[number, string][]} */
  const ticks = [0, 0.5, 1].map((share) => [share, showTick(share, "share")]);
  const y = { title: "Share", place: linear([0, 1], [box.y + box.height, box.y]), ticks };
  const [left, right] = selection.range.map((slice) => x.place(selection.timeOf(slice) * 1e9));
  const outside = [[box.x, left], [right, box.x + box.width]];
  const veils = outside.map(([from, to]) => rect({ ...box, x: from, width: Math.max(to - from, 0) }, "var(--panel)", { opacity: 0.72 }));

  const surface = zoomSurface(box, new Zoom({ x: [0, length], y: [0, 1] }, { x: 0, y: 1 }, ""), {
    only: "x",
    onSelect: (area) => change({ range: area.x.map((time) => Number(time.toPrecision(6))) }),
    onClick: () => change({ range: null }),
    describe(at) {
      const span = spans.findLast(([first]) => selection.timeOf(first) <= at.x) ?? spans[0];
      const seconds = mix(span[0], span[1]);
      return {
        title: showRange(span.map((slice) => selection.timeOf(slice))),
        facts: KINDS.map(([, name], kind) => seconds[kind] > 0 && [name, show(seconds[kind] / total(seconds), "share")]),
      };
    },
  });
  const key = legend(box.x, 8, box.width, selection.kinds.map((kind) => [KINDS[kind][1], `var(--${KINDS[kind][0]})`]));
  return chart("Activity over time", width, box.y + box.height + 44, [frame(box, x, y), ...stacked(selection, box, spans, mix), ...veils, key.marks, surface]);
}

/**
 * The share of each activity in some runs of slices.
 * @param {string} title
 * @param {Selection} selection
 * @param {number[][]} spans
 */
export function shareSheet(title, selection, spans = columns(selection, [0, selection.samples.slices], 100)) {
  const rows = spans.map((span) => ({ times: span.map((slice) => selection.timeOf(slice)), mix: sum(selection.bySlice.slice(...span)) }));
  return sheetOf(title, rows, {
    From: ({ times }) => figure(times[0], "seconds"),
    To: ({ times }) => figure(times[1], "seconds"),
    ...Object.fromEntries(selection.kinds.map((kind) => [KINDS[kind][1], (/** @type {{mix: Mix}} */ { mix }) => figure(mix[kind] / total(mix) || 0, "share")])),
  });
}

/**
 * When, within the range, a line has its time.
 * @param {Selection} selection
 * @param {number} line
 */
export function lineChart(selection, line) {
  const [course, [start]] = [selection.course(line), selection.range];
  const spans = columns(selection, selection.range, SMALL.width / 2);
  const shapes = stacked(selection, SMALL, spans, (first, end) => sum(course.slice(first - start, end - start)));
  return svg("svg", { class: "course", width: SMALL.width, height: SMALL.height, role: "img", "aria-label": "Share over time" }, shapes);
}

/**
 * @param {Mix} mix
 * @param {number} whole The seconds that are 100%.
 * @param {number} widest The seconds that fill the bar.
 */
export function mixBar(mix, whole, widest) {
  const present = KINDS.map(([field, name], kind) => ({ field, name, seconds: mix[kind] })).filter(({ seconds }) => seconds > 0);
  const words = present.map(({ name, seconds }) => `${name} ${show(seconds / whole, "share")}`).join(", ");
  const parts = present.map(({ field, seconds }) => html("i", { style: `width: ${(100 * seconds) / widest}%; background: var(--${field})` }));
  return html("span", { class: "mix", role: "img", title: words, "aria-label": words }, parts);
}
