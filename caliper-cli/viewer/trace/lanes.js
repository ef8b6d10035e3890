// Draws the rows of the timeline. Each pixel has the colour that fills most of its time.

/** @import { Add, Colouring } from "viewer/trace/colourings.js" */
/** @import { Scene } from "viewer/trace/scene.js" */
import { drawPixels, pixelsOf, resolve } from "viewer/chart/canvas.js";
import { firstAbove } from "viewer/columns.js";

/** @typedef {{row: number, left: number, right: number, entry: number, text: string}} Piece One that is wide enough to outline. */

/** Pixels. Thinner rows share a line. */
const THINNEST_LINE = 2;
const OUTLINED = { width: 6, height: 6 };
const LABELLED = { width: 30, height: 14 };
const HATCH = 8;

/** @param {CanvasRenderingContext2D} pen */
function hatching(pen) {
  const tile = new OffscreenCanvas(HATCH, HATCH);
  const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = resolve("var(--rule)");
  for (let at = 0; at < HATCH; at += 1) tilePen.fillRect(at, HATCH - 1 - at, 1, 1);
  return pen.createPattern(tile, "repeat") ?? "transparent";
}

/**
 * @param {Scene} scene
 * @param {Colouring} colouring
 * @param {number} row
 * @param {Add} add
 */
function splitRow({ trace, filter, view, rows }, { split }, row, add) {
  const { start, end } = trace.states;
  const [from, to] = [Math.max(view.x[0], filter.time[0]), Math.min(view.x[1], filter.time[1])];
  const range = trace.threads[rows[row]].states;
  if (from >= to) return;
  for (let state = firstAbove(end, from, range); state < range[1] && start[state] < to; state += 1) {
    if (filter.states[state]) split(state, Math.max(start[state], from), Math.min(end[state], to), add);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Colouring} colouring
 * @returns {boolean[]} Which entries are in view.
 */
export function drawLanes(pen, scene, colouring) {
  const { width, height, rowHeight, firstRow, endRow, perTime, view } = scene;
  const { entries } = colouring;
  const [palette, kinds, origin] = [pixelsOf(entries.map(([, colour]) => colour)), entries.length, view.x[0]];
  const rowsPerLine = Math.ceil(THINNEST_LINE / rowHeight);
  const lines = Math.ceil((endRow - firstRow) / rowsPerLine);
  const pixels = new Uint32Array(width * lines);
  const weights = new Float32Array((width + 1) * kinds);
  const isUsed = entries.map(() => false);
  /** @type {Piece[]} */
  const pieces = [];
  let row = firstRow;

  /** @type {Add} */
  function add(from, to, entry, text) {
    const left = (from - origin) * perTime;
    const right = (to - origin) * perTime;
    for (let column = Math.floor(left); column < right; column += 1) {
      weights[column * kinds + entry] += Math.min(right, column + 1) - Math.max(left, column);
    }
    isUsed[entry] = true;
    if (right - left >= OUTLINED.width && rowHeight >= OUTLINED.height) pieces.push({ row, left, right, entry, text: text ?? entries[entry][0] });
  }
  for (let line = 0; line < lines; line += 1) {
    weights.fill(0);
    for (const end = Math.min(row + rowsPerLine, endRow); row < end; row += 1) splitRow(scene, colouring, row, add);
    for (let column = 0; column < width; column += 1) {
      for (let entry = 0, most = 0; entry < kinds; entry += 1) {
        if (weights[column * kinds + entry] <= most) continue;
        most = weights[column * kinds + entry];
        pixels[line * width + column] = palette[entry];
      }
    }
  }

  pen.fillStyle = hatching(pen);
  pen.fillRect(0, 0, width, height);
  drawPixels(pen, pixels, width, { x: 0, y: scene.y(firstRow), width, height: lines * rowsPerLine * rowHeight });
  if (rowHeight >= OUTLINED.height) outline(pen, scene, pieces, palette);
  return isUsed;
}

/**
 * Parts the rows, and the neighbours of one colour, and writes the names that fit.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Piece[]} pieces
 * @param {Uint32Array} palette
 */
function outline(pen, { width, rowHeight, firstRow, endRow, y }, pieces, palette) {
  const gap = Math.min(Math.round(rowHeight / 10), 4);
  for (let row = firstRow + 1; row < endRow; row += 1) pen.clearRect(0, Math.round(y(row) - gap / 2), width, gap);
  pieces.forEach(({ row, left, entry }, at) => {
    const before = pieces[at - 1];
    if (before?.row === row && before.entry === entry && left - before.right < 1) pen.clearRect(Math.round(left), y(row), 1, rowHeight);
  });
  if (rowHeight < LABELLED.height) return;
  const channels = new Uint8Array(palette.buffer);
  /** @type {Map<string, number>} */
  const widths = new Map();
  // Where there is room, the names keep clear of the lines that run along the middle.
  const level = rowHeight >= 2 * LABELLED.height ? 0.27 : 0.5;
  pen.textBaseline = "middle";
  pen.textAlign = "center";
  for (const { row, left, right, entry, text } of pieces) {
    if (right - left < LABELLED.width) continue;
    const needed = widths.get(text) ?? pen.measureText(text).width + 8;
    widths.set(text, needed);
    if (needed > right - left) continue;
    const [red, green, blue] = channels.subarray(4 * entry);
    pen.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? "#1b2330" : "#ffffff";
    pen.fillText(text, Math.round((left + right) / 2), Math.round(y(row + level)));
  }
}

/**
 * What gives a pixel its colour: the longest piece of the entry that fills most of it. Beside an
 * empty pixel, a piece so close that the reader may have meant it.
 * @param {Scene} scene
 * @param {Colouring} colouring
 * @param {number} row
 * @param {number} time
 */
export function pieceAt(scene, colouring, row, time) {
  if (!(row in scene.rows)) return null;
  const left = scene.view.x[0] + Math.floor(scene.x(time)) / scene.perTime;
  for (const slack of [0, 3]) {
    /** @type {{state: number, time: number, length: number, entry: number}[]} */
    const pieces = [];
    /** @type {Colouring["split"]} */
    const split = (state, start, end) => colouring.split(state, start, end, (from, to, entry) => pieces.push({ state, time: (from + to) / 2, length: to - from, entry }));
    const view = { ...scene.view, x: /** @type {[number, number]} */ ([left - slack / scene.perTime, left + (1 + slack) / scene.perTime]) };
    splitRow({ ...scene, view }, { ...colouring, split }, row, () => {});
    const weights = colouring.entries.map(() => 0);
    for (const { entry, length } of pieces) weights[entry] += length;
    const [best] = pieces.sort((one, other) => weights[other.entry] - weights[one.entry] || other.length - one.length);
    if (best) return best;
  }
  return null;
}
