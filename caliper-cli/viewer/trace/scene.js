// Where things are on the timeline, at one zoom.

/** @import { Session } from "viewer/trace/session.js" */
import { extent } from "viewer/chart/zoom.js";

/** @typedef {ReturnType<typeof scene>} Scene */

/**
 * @param {Session} session
 * @param {{width: number, height: number}} size
 */
export function scene({ trace, filters, rows, zoom: { view } }, { width, height }) {
  const rowOf = new Int32Array(trace.threads.length).fill(-1);
  rows.forEach((thread, row) => (rowOf[thread] = row));
  const [perTime, rowHeight] = [width / extent(view.x), height / extent(view.y)];
  const [left, top] = [view.x[0], view.y[0]];
  return {
    trace,
    filter: filters.current,
    rows,
    /** By thread; -1 if it has none. */
    rowOf,
    view,
    width,
    height,
    perTime,
    rowHeight,
    /** The rows in view, wholly or in part. */
    firstRow: Math.max(Math.floor(top + 1e-6), 0),
    endRow: Math.min(Math.ceil(view.y[1] - 1e-6), rows.length),
    /** @param {number} time */
    x: (time) => (time - left) * perTime,
    /** @param {number} row */
    y: (row) => (row - top) * rowHeight,
  };
}
