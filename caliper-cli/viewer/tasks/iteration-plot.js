// Tasks by the step of the outer loop, which shows how far steps overlap.

/** @import { Graph } from "viewer/tasks/graph.js" */
/** @import { Stage } from "viewer/tasks/plot.js" */
import { label } from "viewer/chart/marks.js";
import { svg } from "viewer/dom.js";
import { drawLine, drawTasks, labelStep, pointing, timePlot } from "viewer/tasks/plot.js";

const [TALLEST_ROW, TALLEST_PLOT] = [20, 180];

/**
 * @param {Stage} stage
 * @param {Graph} graph
 */
export function iterationPlot(stage, graph) {
  const { segments, tasks, iterations } = graph;
  const rowHeight = Math.min(TALLEST_ROW, TALLEST_PLOT / iterations.length);
  /** @type {[number, number][]} */
  const lanes = iterations.map((_, row) => [row * rowHeight, Math.max(0.85 * rowHeight, 1)]);
  /** @param {number} segment */
  const rowOf = (segment) => tasks.iteration[segments.task[segment]];
  return timePlot(stage, graph, {
    name: "Iterations",
    height: rowHeight * iterations.length,
    ...pointing(stage, graph, iterations.length, rowOf),
    draw(pen, x, box) {
      drawTasks(pen, stage, graph, x, (segment) => lanes[rowOf(segment)] ?? null);
      drawLine(pen, "var(--text)", 1, iterations.map(([, start], row) => [x(start), (row + 0.425) * rowHeight]));
      drawLine(pen, "var(--text)", 1, iterations.map(([, , end], row) => [x(end), (row + 0.425) * rowHeight]));
      const tags = iterations.map(([tag], row) => row % labelStep(rowHeight) === 0 && label(box.x - 8, box.y + (row + 0.425) * rowHeight, tag, "end"));
      return [svg("g", { role: "group", "aria-label": "Tags" }, tags)];
    },
  });
}
