// A row for each worker and a box for each task, with idle shares, bounds and the picked chain.

/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Graph } from "viewer/tasks/graph.js" */
/** @import { Place, Stage } from "viewer/tasks/plot.js" */
import { resolve } from "viewer/chart/canvas.js";
import { label } from "viewer/chart/marks.js";
import { svg } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { textWidth } from "viewer/names.js";
import { chainOf } from "viewer/tasks/graph.js";
import { drawLine, drawTasks, labelStep, pointing, timePlot } from "viewer/tasks/plot.js";

const [TALLEST_ROW, TALLEST_PLOT, LINE] = [34, 480, 15];

/**
 * Each label has a line of its own, since the bounds may lie close together.
 * @param {Graph} graph
 * @param {Place} x
 * @param {Box} box
 */
function bounds({ analysis }, x, box) {
  /** @type {[string, number][]} */
  const marks = [["Critical path", analysis.critical_path_bound], ["Area bound", analysis.area_bound], ["Makespan", analysis.makespan]];
  return marks.sort((a, b) => b[1] - a[1]).map(([name, seconds], line) => {
    const [left, top] = [x(seconds * 1e9), box.y - (marks.length - line) * LINE];
    if (left < 0 || left > box.width + 1) return null;
    const [at, text] = [box.x + left, `${name} ${show(seconds, "seconds")}`];
    const isLeft = at > textWidth(text) + 8;
    return svg("g", { role: "group", "aria-label": name }, [
      svg("line", { x1: at, x2: at, y1: top, y2: box.y + box.height, class: name === "Makespan" ? "bound reached" : "bound" }),
      label(at + (isLeft ? -5 : 5), top + 5, text, isLeft ? "end" : "start"),
    ]);
  });
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Graph} graph
 * @param {number[]} chain
 * @param {Place} x
 * @param {number} rowHeight
 */
function drawChain(pen, { tasks, firstRow, lastRow }, chain, x, rowHeight) {
  const points = chain.flatMap((task, step) => [
    // A parent is still running when its task starts.
    [x(Math.min(tasks.end[task], step ? tasks.start[chain[step - 1]] : Infinity)), (lastRow[task] + 0.5) * rowHeight],
    [x(tasks.start[task]), (firstRow[task] + 0.5) * rowHeight],
  ]);
  drawLine(pen, "var(--pick)", 2, points);
  pen.fillStyle = resolve("var(--pick)");
  for (const [left, middle] of points) pen.fillRect(left - 1, middle - rowHeight / 5, 2, rowHeight / 2.5);
}

/**
 * @param {Stage} stage
 * @param {Graph} graph
 */
export function spaceTime(stage, graph) {
  const { segments, waits, analysis: { workers } } = graph;
  const rowHeight = Math.min(TALLEST_ROW, TALLEST_PLOT / workers.length);
  /** @type {[number, number][]} */
  const lanes = workers.map((_, row) => [(row + 0.06) * rowHeight, 0.76 * rowHeight]);
  return timePlot(stage, graph, {
    name: "Space-time",
    height: rowHeight * workers.length,
    above: 3 * LINE + 2,
    ...pointing(stage, graph, workers.length, (segment) => segments.row[segment]),
    draw(pen, x, box) {
      pen.fillStyle = resolve("var(--startup)");
      waits.row.forEach((row, at) => {
        const [left, right] = [Math.max(x(waits.start[at]), 0), Math.min(x(waits.end[at]), box.width)];
        if (right > left) pen.fillRect(left, (row + 0.86) * rowHeight, right - left - (right - left > 4 ? 1.5 : 0), 0.09 * rowHeight);
      });
      drawTasks(pen, stage, graph, x, (segment) => lanes[segments.row[segment]]);
      drawChain(pen, graph, chainOf(graph, stage.steps), x, rowHeight);
      const rows = workers.flatMap(({ thread, idle_share: idle }, row) => {
        const middle = box.y + (row + 0.44) * rowHeight;
        if (row % labelStep(rowHeight)) return [];
        return [label(box.x - 8, middle, `Thread ${thread}`, "end"), label(stage.width, middle, `${show(idle, "share")} idle`, "end")];
      });
      return [svg("g", { role: "group", "aria-label": "Workers" }, rows), ...bounds(graph, x, box)];
    },
  });
}
