// What the task plots share: a canvas over a common time axis, and the boxes of tasks.

/** @import { Point } from "viewer/chart/gestures.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Zoom } from "viewer/chart/zoom.js" */
/** @import { Child } from "viewer/dom.js" */
/** @import { Graph } from "viewer/tasks/graph.js" */
/** @import { Tip } from "viewer/tooltip.js" */
import { note } from "viewer/address.js";
import { canvasLayer, resolve } from "viewer/chart/canvas.js";
import { zoomSurface } from "viewer/chart/gestures.js";
import { chart, label } from "viewer/chart/marks.js";
import { timeAxis } from "viewer/chart/time-axis.js";
import { extent } from "viewer/chart/zoom.js";
import { svg } from "viewer/dom.js";
import { fit } from "viewer/names.js";
import { describeTask, taskAt } from "viewer/tasks/graph.js";

/**
 * @typedef {object} Stage What all plots of the page have in common.
 * @property {Zoom} zoom Time, and 0 to 1 from the top of a plot to its bottom.
 * @property {number} width
 * @property {boolean} compares
 * @property {(type: string) => string} colourOf
 * @property {(graph: Graph) => (task: number) => number} emphasis From 0 to 1.
 * @property {number} steps Of the chain behind a picked task.
 * @property {() => void} repaint
 *
 * @typedef {(time: number) => number} Place The pixel of a time, from the left of the canvas.
 * @typedef {{element: SVGSVGElement, paint: () => void}} Plot
 */

const [LEFT, RIGHT, TITLE, RULER] = [76, 76, 22, 24];
const FADED = 0.25;
/** Pixels beside a task that still count as pointing at it. */
const SLACK = 2;

/**
 * @param {Stage} stage
 * @param {Graph} graph
 * @param {object} parts
 * @param {string} parts.name
 * @param {number} parts.height
 * @param {number} [parts.above] Room for marks over the canvas.
 * @param {(pen: CanvasRenderingContext2D, x: Place, box: Box) => Child[]} parts.draw Returns the marks beside the canvas.
 * @param {(at: Point) => Tip | null} parts.describe
 * @param {(at: Point) => void} [parts.onClick]
 * @returns {Plot}
 */
export function timePlot(stage, graph, { name, height, above = 6, draw, describe, onClick = () => {} }) {
  const box = { x: LEFT, y: (stage.compares ? TITLE : 0) + above, width: stage.width - LEFT - RIGHT, height };
  const [marks, bottom] = [svg("g"), box.y + height];
  const layer = canvasLayer(box, (pen) => {
    const { place, ticks } = timeAxis("Time", stage.zoom.view.x, [0, box.width], -graph.origin);
    const ruler = ticks.flatMap(([time, text]) => {
      const x = box.x + place(time);
      return [svg("line", { x1: x, x2: x, y1: bottom, y2: bottom + 4, class: "axis" }), label(x, bottom + 13, text, "middle", "faint")];
    });
    const axis = svg("line", { x1: box.x, x2: box.x + box.width, y1: bottom, y2: bottom, class: "axis" });
    marks.replaceChildren(svg("g", { role: "group", "aria-label": "Time" }, [axis, ...ruler]), svg("g", {}, draw(pen, place, box)));
  });
  const element = chart(`${name} of ${graph.name}`, stage.width, bottom + RULER, [
    stage.compares && label(0, TITLE / 2, fit(graph.name, stage.width), "start", "strong"),
    layer.element,
    marks,
    zoomSurface(box, stage.zoom, { onClick, describe, only: "x" }),
  ]);
  return { element, paint: layer.paint };
}

/**
 * The tooltip and the click of a plot whose rows hold tasks.
 * @param {Stage} stage
 * @param {Graph} graph
 * @param {number} rows
 * @param {(segment: number) => number} rowOf
 */
export function pointing(stage, graph, rows, rowOf) {
  /** @param {Point} at */
  function find({ x, y }) {
    const slack = (SLACK * extent(stage.zoom.view.x)) / (stage.width - LEFT - RIGHT);
    return taskAt(graph, (segment) => rowOf(segment) === Math.floor(y * rows), x, slack, stage.emphasis(graph));
  }
  return {
    /** @param {Point} at */
    describe(at) {
      const task = find(at);
      return task === null ? null : describeTask(graph, task);
    },
    /** @param {Point} at */
    onClick(at) {
      note({ [graph.key]: find(at) });
      stage.repaint();
    },
  };
}

/**
 * Segments narrower than a pixel share it: it takes the colour of the most emphasised, and is as
 * opaque as they fill it. An emphasised one always shows.
 * @param {CanvasRenderingContext2D} pen
 * @param {Stage} stage
 * @param {Graph} graph
 * @param {Place} x
 * @param {(segment: number) => [top: number, height: number] | null} laneOf
 */
export function drawTasks(pen, stage, graph, x, laneOf) {
  const { segments, tasks } = graph;
  const colours = graph.types.map((type) => resolve(stage.colourOf(type)));
  const [emphasis, [from, to]] = [stage.emphasis(graph), stage.zoom.view.x];
  const isAllEmphasised = tasks.type.every((_, task) => emphasis(task) === 1);
  let pixel = { column: 0, lane: [0, 0], task: -1, filled: 0 };
  /** @param {number} task @param {number} left @param {number} width @param {number[]} lane @param {number} filled */
  function box(task, left, width, [top, height], filled) {
    pen.fillStyle = colours[tasks.type[task]];
    pen.globalAlpha = emphasis(task) === 1 && !isAllEmphasised ? 1 : Math.min(filled, 1) * (FADED + (1 - FADED) * emphasis(task));
    pen.fillRect(left, top, width, height);
  }
  const flush = () => pixel.task >= 0 && box(pixel.task, pixel.column, 1, pixel.lane, pixel.filled);
  for (let at = 0; at < segments.rows; at += 1) {
    const lane = segments.end[at] >= from && segments.start[at] <= to && laneOf(at);
    if (!lane) continue;
    const [task, left] = [segments.task[at], x(Math.max(segments.start[at], from))];
    const width = x(Math.min(segments.end[at], to)) - left;
    if (width >= 1) {
      // The gap tells neighbours of one type apart.
      box(task, left, width > 3 ? width - 0.75 : width, lane, 1);
      continue;
    }
    if (Math.floor(left) !== pixel.column || lane[0] !== pixel.lane[0] || pixel.task < 0) {
      flush();
      pixel = { column: Math.floor(left), lane, task, filled: 0 };
    }
    if (emphasis(task) > emphasis(pixel.task)) pixel.task = task;
    pixel.filled += width;
  }
  flush();
  pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 * @param {number} width
 * @param {number[][]} points
 */
export function drawLine(pen, colour, width, points) {
  // A canvas drops lines to points that are very far outside it.
  const FAR = 1e6;
  [pen.strokeStyle, pen.lineWidth] = [resolve(colour), width];
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(Math.min(Math.max(x, -FAR), FAR), y);
  pen.stroke();
}

/**
 * Every how many rows a label fits.
 * @param {number} rowHeight
 */
export function labelStep(rowHeight) {
  return Math.ceil(14 / rowHeight);
}
