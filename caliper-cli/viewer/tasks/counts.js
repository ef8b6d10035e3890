// Submitted and ready tasks over time, and the stretches with too few ready.

/** @import { Graph } from "viewer/tasks/graph.js" */
/** @import { Stage } from "viewer/tasks/plot.js" */
import { resolve } from "viewer/chart/canvas.js";
import { label, largest } from "viewer/chart/marks.js";
import { showTime } from "viewer/chart/time-axis.js";
import { extent } from "viewer/chart/zoom.js";
import { firstAbove } from "viewer/columns.js";
import { show } from "viewer/format.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { timePlot } from "viewer/tasks/plot.js";

const [BAND, GAP, STRIP] = [44, 8, 10];

/**
 * The mean of a step function in each of `count` equal bins.
 * @param {Float64Array} times
 * @param {Float64Array} values
 * @param {[number, number]} range
 * @param {number} count
 */
function means(times, values, [from, to], count) {
  const [bins, scale] = [new Float64Array(count), count / (to - from)];
  for (let at = Math.max(firstAbove(times, from, [0, times.length]) - 1, 0); at + 1 < times.length && times[at] < to; at += 1) {
    const [left, right] = [Math.max((times[at] - from) * scale, 0), Math.min((times[at + 1] - from) * scale, count)];
    for (let bin = Math.floor(left); bin < right; bin += 1) bins[bin] += values[at] * (Math.min(right, bin + 1) - Math.max(left, bin));
  }
  return bins;
}

/**
 * @param {Stage} stage
 * @param {Graph} graph
 */
export function counts(stage, graph) {
  const { time, submitted, ready, few, starved } = graph.counts;
  const bands = [
    { name: "Submitted", values: submitted, colour: "var(--band)" },
    { name: "Ready", values: ready, colour: "var(--compute)" },
  ].map((band, at) => ({ ...band, most: largest([...band.values]), top: at * (BAND + GAP) }));
  const stripTop = bands.length * (BAND + GAP);
  return timePlot(stage, graph, {
    name: "Counts",
    height: stripTop + STRIP + 2,
    describe({ x }) {
      const at = firstAbove(time, x, [0, time.length]) - 1;
      if (at < 0) return null;
      const title = showTime(graph.origin + x, extent(stage.zoom.view.x) / stage.width);
      const detail = starved[at] ? "A worker has no task to take" : null;
      return { title, detail, facts: bands.map(({ name, values }) => [name, show(values[at], "count")]) };
    },
    draw(pen, _, box) {
      /** @param {Float64Array} values */
      const binned = (values) => means(time, values, stage.zoom.view.x, Math.round(box.width));
      for (const { values, colour, most, top } of bands) {
        pen.fillStyle = resolve(colour);
        binned(values).forEach((mean, column) => pen.fillRect(column, top + BAND, 1, (-BAND * mean) / (most || 1)));
      }
      for (const { values, colour } of [{ values: few, colour: "var(--flame-mpi)" }, { values: starved, colour: "var(--more)" }]) {
        pen.fillStyle = resolve(colour);
        binned(values).forEach((share, column) => {
          pen.globalAlpha = Math.min(share, 1);
          pen.fillRect(column, stripTop, 1, STRIP);
        });
      }
      const names = bands.flatMap(({ name, most, top }) => [
        label(box.x - 8, box.y + top + BAND / 2, name, "end"),
        label(stage.width, box.y + top + 5, `max ${show(most, "count")}`, "end", "faint"),
      ]);
      return [...names, label(box.x - 8, box.y + stripTop + STRIP / 2, "Too few", "end")];
    },
  });
}

/**
 * The mean counts in equal parts of the time in view.
 * @param {string} name
 * @param {Graph} graph
 * @param {[number, number]} range
 */
export function countSheet(name, { counts, origin }, range) {
  const PARTS = 50;
  const [submitted, ready, starved] = [counts.submitted, counts.ready, counts.starved].map((values) => means(counts.time, values, range, PARTS));
  return sheetOf(name, [...ready.keys()], {
    From: (part) => figure((origin + range[0] + (part * extent(range)) / PARTS) / 1e9, "seconds"),
    Submitted: (part) => figure(submitted[part], "count"),
    Ready: (part) => figure(ready[part], "count"),
    "Fewer ready than idle workers": (part) => figure(starved[part], "share"),
  });
}
