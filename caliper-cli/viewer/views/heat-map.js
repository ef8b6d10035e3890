/** @import { Context, Heat, View } from "viewer/types.js" */
import { rankAxis } from "viewer/chart/axes.js";
import { colourBar, diverging, sequential } from "viewer/chart/colour.js";
import { bins, chart, fit, label, largest, rect, textWidth } from "viewer/chart/marks.js";
import { chartPanel, select } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show, span } from "viewer/format.js";
import { callers } from "viewer/nodes.js";
import { withTooltip } from "viewer/tooltip.js";

const ROW = 20;
const MOST_COLUMNS = 256;
const SCALES = ["Seconds", "Against the mean"];

/**
 * @param {Context} context
 * @param {Heat} heat
 * @param {boolean} relative
 */
function draw({ run: { nodes, ranks }, width }, { rows }, relative) {
  const names = rows.map(({ node }) => {
    const { name, parent } = nodes[node];
    const isShared = rows.some((other) => other.node !== node && nodes[other.node].name === name);
    return isShared && parent !== null ? `${name} (in ${nodes[parent].name})` : name;
  });
  const left = Math.min(largest(names.map(textWidth)), width / 3.5) + 12;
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
      label(box.x - 10, y + ROW / 2, fit(names[at], left - 11), "end"),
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

/** @type {View} */
export const heatMap = {
  applies: ({ run }) => run.ranks.length > 1 && run.heat[0].rows.length > 0,
  render(context) {
    const { heat, ranks } = context.run;
    let [measure, scale] = [heat[0], SCALES[0]];
    const binned = ranks.length > MOST_COLUMNS ? " A cell shows the largest of several ranks." : "";
    return chartPanel(
      "Heat map",
      `The largest regions on each rank.${binned}`,
      (redraw) => [
        select("Metric", heat, ({ name }) => name, (picked) => { measure = picked; redraw(); }),
        select("Colour", SCALES, String, (picked) => { scale = picked; redraw(); }),
      ],
      () => draw(context, measure, scale !== SCALES[0]),
    );
  },
};
