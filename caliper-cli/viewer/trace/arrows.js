// Draws what lies over the rows of the timeline: messages, the critical path and the pick.

/** @import { Scene } from "viewer/trace/scene.js" */
/** @import { Pick } from "viewer/trace/model.js" */
import { drawPixels, pixelsOf, resolve } from "viewer/chart/canvas.js";
import { extentOf } from "viewer/trace/model.js";

/** @typedef {[x1: number, y1: number, x2: number, y2: number]} Line */

/** More lines than this are set pixel by pixel, which is far quicker than smooth strokes. */
const MOST_STROKES = 1000;
/** Pixels between a line and a pointer that means it. */
const REACH = 4;
const HEAD = 5;
/** Pixels that one message may claim when the reader has not said how many to show. */
const ROOM = 1000;

/**
 * The part of a message's line that is within the time in view.
 * @param {Scene} scene
 * @param {number} message
 * @returns {Line}
 */
function lineOf({ trace: { states, messages }, rowOf, width, x, y }, message) {
  const send = messages.send[message];
  const receive = messages.receive[message];
  const x1 = x(states.start[send]);
  const x2 = x(states.end[receive]);
  const y1 = y(rowOf[states.thread[send]] + 0.5);
  const y2 = y(rowOf[states.thread[receive]] + 0.5);
  const slope = x2 > x1 ? (y2 - y1) / (x2 - x1) : 0;
  const left = Math.max(x1, -2 * HEAD);
  const right = Math.min(x2, width + 2 * HEAD);
  return [left, y1 + (left - x1) * slope, right, y2 + (right - x2) * slope];
}

/**
 * The messages that cross the view, those whose calls took longest first.
 * @param {Scene} scene
 */
export function messagesInView({ trace: { states, messages }, filter, view, rowOf, firstRow, endRow }) {
  const found = new Uint32Array(messages.rows);
  let count = 0;
  for (let message = 0; message < messages.rows; message += 1) {
    const send = messages.send[message];
    const receive = messages.receive[message];
    if (!filter.messages[message] || states.start[send] > view.x[1] || states.end[receive] < view.x[0]) continue;
    const from = rowOf[states.thread[send]];
    const to = rowOf[states.thread[receive]];
    if (Math.min(from, to) < endRow && Math.max(from, to) >= firstRow) found[count++] = message;
  }
  return found.subarray(0, count);
}

/**
 * How many messages leave the rows readable.
 * @param {Scene} scene
 */
export function readableCount({ width, height }) {
  return Math.max(Math.round((width * height) / ROOM), 200);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Line} line
 * @param {number} head
 */
function strokeArrow(pen, [x1, y1, x2, y2], head) {
  const angle = Math.atan2(y2 - y1, x2 - x1);
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.lineTo(x2, y2);
  for (const turn of head > 0 ? [-0.45, 0.45] : []) {
    pen.moveTo(x2, y2);
    pen.lineTo(x2 - head * Math.cos(angle + turn), y2 - head * Math.sin(angle + turn));
  }
  pen.stroke();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Uint32Array} shown
 */
export function drawMessages(pen, scene, shown) {
  const { width, height, rowHeight } = scene;
  pen.globalAlpha = 0.7;
  if (shown.length <= MOST_STROKES) {
    pen.strokeStyle = resolve("var(--text)");
    for (const message of shown) strokeArrow(pen, lineOf(scene, message), rowHeight >= 2 * HEAD ? HEAD : 0);
  } else {
    const [pixels, [ink]] = [new Uint32Array(width * height), pixelsOf(["var(--text)"])];
    for (const message of shown) {
      const line = lineOf(scene, message);
      const across = line[2] - line[0];
      const down = line[3] - line[1];
      const steps = Math.max(Math.abs(across), Math.abs(down), 1);
      // A line between far rows is mostly out of view.
      const first = down ? Math.max(((down > 0 ? 0 : height) - line[1]) / down, 0) : 0;
      const last = down ? Math.min(((down > 0 ? height : 0) - line[1]) / down, 1) : 1;
      for (let share = first; share <= last; share += 1 / steps) {
        const x = Math.floor(line[0] + across * share);
        const y = Math.floor(line[1] + down * share);
        if (x >= 0 && x < width && y >= 0 && y < height) pixels[y * width + x] = ink;
      }
    }
    drawPixels(pen, pixels, width, { x: 0, y: 0, width, height });
  }
  pen.globalAlpha = 1;
}

/**
 * The nearest message within reach of a pixel.
 * @param {Scene} scene
 * @param {Uint32Array} shown
 * @param {number} x
 * @param {number} y
 */
export function messageAt(scene, shown, x, y) {
  let [nearest, least] = [/** @type {number | null} */ (null), REACH];
  for (const message of shown) {
    const [x1, y1, x2, y2] = lineOf(scene, message);
    if (x < x1 - REACH || x > x2 + REACH) continue;
    const along = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2) || 0;
    const share = Math.min(Math.max(along, 0), 1);
    const distance = Math.hypot(x1 + share * (x2 - x1) - x, y1 + share * (y2 - y1) - y);
    if (distance < least) [nearest, least] = [message, distance];
  }
  return nearest;
}

/**
 * Strokes twice, so that the mark stands out from every colour.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 * @param {() => void} stroke
 */
function withHalo(pen, colour, stroke) {
  pen.lineCap = "round";
  for (const [style, width] of /** @type {const} */ ([["var(--panel)", 5], [colour, 2.5]])) {
    pen.strokeStyle = resolve(style);
    pen.lineWidth = width;
    stroke();
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 */
export function drawCriticalPath(pen, { trace: { legs }, rowOf, width, x, y }) {
  const path = new Path2D();
  for (let leg = 0, drawnTo = -Infinity, isJoined = false; leg < legs.rows; leg += 1) {
    const [left, right, row] = [Math.max(x(legs.start[leg]), -9), Math.min(x(legs.end[leg]), width + 9), rowOf[legs.thread[leg]]];
    isJoined &&= legs.start[leg] === legs.end[leg - 1];
    // Many legs in one pixel would only make a blot.
    if (right < left || right < drawnTo + 1) continue;
    path[isJoined ? "lineTo" : "moveTo"](left, y(row + 0.5));
    path.lineTo(right, y(row + 0.5));
    [drawnTo, isJoined] = [right, true];
  }
  withHalo(pen, "var(--text)", () => pen.stroke(path));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Pick} pick
 */
export function drawPick(pen, scene, pick) {
  const { trace: { states }, filter, view, rowOf, rowHeight, width, x, y } = scene;
  const isKept = "state" in pick ? filter.states[pick.state] : filter.messages[pick.message];
  const { from, to } = extentOf(scene.trace, pick);
  if (!isKept || from > view.x[1] || to < view.x[0]) return;
  if ("message" in pick) return withHalo(pen, "var(--pick)", () => strokeArrow(pen, lineOf(scene, pick.message), 2 * HEAD));
  if (!scene.rows.includes(states.thread[pick.state])) return;
  const [left, right] = [Math.max(x(from), -9), Math.min(x(to), width + 9)];
  withHalo(pen, "var(--pick)", () => pen.strokeRect(left, y(rowOf[states.thread[pick.state]]), right - left, rowHeight));
}
