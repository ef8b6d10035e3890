// Where things are on the timeline, at one zoom.

/** @import { Session } from "viewer/trace/session.js" */
import { extent } from "viewer/chart/zoom.js";

/** @typedef {ReturnType<typeof scene>} Scene */

/**
 * @param {Session} session
 * @param {{width: number, height: number}} size
 */
export function scene({ trace, filters, rows, zoom: { view } }, { width, height }) {
  const rowOf = new Int32Array(trace.threads.length);
  const ofRank = new Map(rows.map((thread, row) => [trace.threads[thread].rank, row]));
  trace.threads.forEach(({ rank }, thread) => (rowOf[thread] = ofRank.get(rank) ?? -1));
  rows.forEach((thread, row) => (rowOf[thread] = row));
  const [perTime, rowHeight] = [width / extent(view.x), height / extent(view.y)];
  const [left, top] = [view.x[0], view.y[0]];
  return {
    trace,
    filter: filters.current,
    rows,
    /** By thread. One that is hidden has its rank's row. */
    rowOf,
    view,
    width,
    height,
    perTime,
    rowHeight,
    /** The rows in view. */
    firstRow: top,
    endRow: view.y[1],
    /** @param {number} time */
    x: (time) => (time - left) * perTime,
    /** @param {number} row */
    y: (row) => (row - top) * rowHeight,
  };
}
