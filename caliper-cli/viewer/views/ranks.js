/** @import { Context, Heat, Split, View } from "viewer/types.js" */
import { frame, rankAxis, valueAxis } from "viewer/chart/axes.js";
import { colourBar, diverging, sequential } from "viewer/chart/colour.js";
import { bins, chart, label, largest, legend, rect } from "viewer/chart/marks.js";
import { menu } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show, showTick, span } from "viewer/format.js";
import { shortened, textWidth, toldApart } from "viewer/names.js";
import { callers, namesOf, pathsOf } from "viewer/nodes.js";
import { chartPanel, findingsPanel, sheetPanels, tableBehind } from "viewer/panels.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { withTooltip } from "viewer/tooltip.js";

const ROW = 20;
const MOST_COLUMNS = 256;
const ACTIVITIES = /** @type {const} */ ([["compute", "Compute"], ["mpi", "MPI"], ["startup", "MPI start-up"]]);
const SCALES = ["Seconds", "Against the mean"];

/**
 * @param {Context} context
 * @param {Heat} heat
 * @param {boolean} relative
 */
function drawHeat({ run: { nodes, ranks }, width }, { rows }, relative) {
  const names = shortened(toldApart(rows.map(({ node }) => namesOf(nodes, node))), width / 3.5);
  const left = largest(names.map(textWidth)) + 12;
  const box = { x: left, y: 22, width: width - left - 150, height: rows.length * ROW };
  const columns = bins([...ranks.keys()], MOST_COLUMNS);
  const step = box.width / ranks.length;
  const gap = step > 8 ? 1 : 0;
  const most = largest(rows.map((row) => largest(row.values)));

  const marks = rows.flatMap(({ node, mean, imbalance, values }, at) => {
    const y = box.y + at * ROW;
    const cells = columns.map((column) => {
      const value = largest(column.map((index) => values[index]));
      const cell = { x: box.x + column[0] * step, y, width: column.length * step - gap, height: ROW - 1 };
      return withTooltip(rect(cell, relative ? diverging(value / mean / 2) : sequential(value / most)), () => ({
        title: `${nodes[node].name}, ${span("rank", ranks[column[0]].rank, ranks[column[column.length - 1]].rank)}`,
        detail: callers(nodes, node),
        facts: [[column.length > 1 ? "Largest" : "Time", show(value, "seconds")], ["Over the mean", show(value / mean, "factor")]],
      }));
    });
    return [
      svg("g", { class: "cells", "shape-rendering": "crispEdges" }, cells),
      label(box.x - 10, y + ROW / 2, names[at], "end"),
      label(width - 80, y + ROW / 2, show(mean, "seconds"), "end"),
      label(width - 2, y + ROW / 2, show(imbalance, "factor"), "end"),
    ];
  });

  const bottom = box.y + box.height;
  const axis = rankAxis(box, ranks.map(({ rank }) => rank));
  const key = { x: box.x + box.width - 220, y: bottom + 30, width: 220, height: 8 };
  return chart("Time by region and rank", width, bottom + 58, [
    ...marks,
    label(width - 80, 9, "Mean", "end", "faint"),
    label(width - 2, 9, "Max/mean", "end", "faint"),
    ...axis.ticks.map(([at, text]) => label(axis.place(at), bottom + 11, text, "middle", "faint")),
    label(box.x - 10, bottom + 11, axis.title, "end", "faint"),
    relative ? colourBar(key, diverging, ["0", "mean", "≥ 2×"]) : colourBar(key, sequential, ["0", show(most, "seconds")]),
  ]);
}

/** @param {Context} context */
function heatMap(context) {
  const { run } = context;
  const [heat, metricMenu] = menu("Metric", "heat", run.heat, ({ name }) => name);
  const [scale, scaleMenu] = menu("Colour", "heat.colour", SCALES);
  const cells = () => heat.rows.flatMap(({ node, mean, values }) => values.map((value, at) => ({ node, mean, value, rank: run.ranks[at].rank })));
  const { element } = tableBehind(run, "Heat", (title) => sheetOf(title, cells().sort((one, other) => other.value - one.value), {
    Region: ({ node }) => [run.nodes[node].name],
    Rank: ({ rank }) => figure(rank, "count"),
    Time: ({ value }) => figure(value, "seconds"),
    "Over the mean": ({ value, mean }) => figure(value / mean, "factor"),
  }, ({ node, rank }) => ({ path: pathsOf(run.nodes)[node], ranks: [rank] })));
  const binned = run.ranks.length > MOST_COLUMNS ? " A cell shows the largest of several ranks." : "";
  const caption = `The largest regions on each rank, by ${heat.name}: ${scale.toLowerCase()}.${binned}`;
  return chartPanel("Heat map", caption, [metricMenu, scaleMenu], drawHeat(context, heat, scale !== SCALES[0]), element);
}

/** @param {Split} split */
const total = (split) => split.compute + split.mpi + split.startup;

/** @param {Context} context */
function drawBars({ run: { ranks, summary }, width }) {
  const box = { x: 70, y: 30, width: width - 80, height: 190 };
  const activities = ACTIVITIES.filter(([activity]) => summary.seconds[activity] > 0);
  const x = rankAxis(box, ranks.map(({ rank }) => rank));
  const y = valueAxis("Elapsed", box, largest(ranks.map(({ seconds }) => total(seconds))), (value) => showTick(value, "seconds"));
  const step = box.width / ranks.length;

  const bars = bins([...ranks.keys()], MOST_COLUMNS).map((bin) => {
    const members = bin.map((index) => ranks[index]);
    const { seconds } = members.reduce((a, b) => (b.seconds.compute > a.seconds.compute ? b : a));
    const room = bin.length * step;
    let below = 0;
    const parts = activities.map(([activity]) => {
      const bottom = y.place(below);
      below += seconds[activity];
      const part = { x: box.x + bin[0] * step + room * 0.12, y: y.place(below), width: room * 0.76, height: bottom - y.place(below) };
      return rect(part, `var(--${activity})`);
    });
    return withTooltip(svg("g", { class: "bar" }, parts), () => ({
      title: span("Rank", members[0].rank, members[members.length - 1].rank),
      facts: activities.map(([activity, name]) => [name, show(seconds[activity], "seconds")]),
    }));
  });
  const key = legend(box.x, 8, box.width, activities.map(([activity, name]) => [name, `var(--${activity})`]));
  return chart("Compute and MPI time by rank", width, box.y + box.height + 44, [frame(box, x, y), ...bars, key.marks]);
}

/** @param {Context} context */
function rankTime(context) {
  const { run } = context;
  const { element } = tableBehind(run, "Ranks", () => run.screens.ranks);
  const binned = run.ranks.length > MOST_COLUMNS ? " A bar shows the busiest of several ranks." : "";
  return chartPanel("Compute and MPI", `A rank that computes less waits longer in MPI.${binned}`, [], drawBars(context), element);
}

/** @type {View} */
export const ranks = {
  applies: ({ run }) => run.screens.imbalance !== null,
  render(context) {
    const { run } = context;
    const [screen, several] = [run.screens.imbalance, run.ranks.length > 1];
    return [
      screen && findingsPanel(run, "Balance", screen),
      several && run.heat[0].rows.length > 0 && heatMap(context),
      several && run.summary.seconds.mpi > 0 && rankTime(context),
      ...sheetPanels(run, screen?.sheets ?? []),
    ];
  },
};
