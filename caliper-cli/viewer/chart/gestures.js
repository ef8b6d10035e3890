// Dragging, clicking and the wheel on a plot that zooms.

/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Area, Direction, Range, Zoom } from "viewer/chart/zoom.js" */
/** @import { Tip } from "viewer/tooltip.js" */
import { rect } from "viewer/chart/marks.js";
import { extent } from "viewer/chart/zoom.js";
import { svg } from "viewer/dom.js";
import { hideTooltip, showTooltip } from "viewer/tooltip.js";

/**
 * @typedef {Record<Direction, number>} Point
 *
 * @typedef {object} Gestures
 * @property {(at: Point) => void} onClick Points are in the units of the zoom.
 * @property {(at: Point) => Tip | null} describe
 * @property {() => boolean} [pans] Whether dragging moves the view. If given, Shift pans too, and Ctrl with the wheel zooms.
 * @property {(area: Area) => Area} [snap] Adjusts a box that was dragged.
 * @property {(area: Area) => void} [onSelect] Takes such a box, in place of zooming to it.
 * @property {boolean} [upwards] Whether y grows upwards.
 * @property {Direction} [only] The one direction that zooms.
 */

/** Pixels. A shorter drag is a click, and a thinner box leaves that direction as it is. */
const SLACK = 6;
/** A box round what lies at the edge starts this far outside the plot. */
const MARGIN = 40;

/**
 * A clear sheet to lay over the plot in `box`. It must outlive the redraws that it causes.
 * @param {Box} box
 * @param {Zoom} zoom
 * @param {Gestures} gestures
 */
export function zoomSurface(box, zoom, { onClick, describe, pans, snap = (area) => area, onSelect = (area) => zoom.show(area), upwards, only }) {
  const plot = rect(box, "transparent", { class: "surface" });
  const around = { x: box.x - MARGIN, y: box.y - MARGIN, width: box.width + 2 * MARGIN, height: box.height + 2 * MARGIN };
  const sheet = svg("g", { class: "sheet" }, [rect(around, "transparent"), plot]);
  const band = svg("rect", { class: "band", visibility: "hidden" });
  /** @type {{from: Point, view: Area, isPan: boolean, hasMoved: boolean} | null} */
  let drag = null;

  /** From the top left corner, as shares of the box. @param {MouseEvent} event */
  function shares({ clientX, clientY }) {
    const { left, top, width, height } = plot.getBoundingClientRect();
    return { x: (clientX - left) / width, y: (clientY - top) / height };
  }
  /** @param {Point} at */
  const isInside = ({ x, y }) => Math.min(x, y) >= 0 && Math.max(x, y) < 1;
  /** @param {Point} at @param {Area} view */
  const values = ({ x, y }, view = zoom.view) => ({
    x: view.x[0] + x * extent(view.x),
    y: view.y[0] + (upwards ? 1 - y : y) * extent(view.y),
  });
  /** The corners of the dragged box. @param {Point} from @param {Point} to */
  function corners(from, to) {
    /** @param {Direction} direction @param {number} pixels */
    function side(direction, pixels) {
      if (Math.abs(to[direction] - from[direction]) * pixels < SLACK || (only && only !== direction)) return [0, 1];
      return [from[direction], to[direction]].map((end) => Math.min(Math.max(end, 0), 1)).sort((a, b) => a - b);
    }
    const [x, y] = [side("x", box.width), side("y", box.height)];
    return [0, 1].map((end) => ({ x: x[end], y: y[end] }));
  }

  sheet.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    sheet.setPointerCapture(event.pointerId);
    drag = { from: shares(event), view: zoom.view, isPan: pans !== undefined && (event.shiftKey || pans()), hasMoved: false };
    hideTooltip();
  });
  sheet.addEventListener("pointermove", (event) => {
    const at = shares(event);
    if (!drag) {
      const tip = isInside(at) && describe(values(at));
      return tip ? showTooltip(tip, event) : hideTooltip();
    }
    const { from, view } = drag;
    drag.hasMoved ||= Math.max(Math.abs(at.x - from.x) * box.width, Math.abs(at.y - from.y) * box.height) >= SLACK;
    if (!drag.hasMoved) return;
    if (drag.isPan) {
      const [held, now] = [values(from, view), values(at, view)];
      /** @param {Direction} direction */
      const moved = (direction) => /** @type {Range} */ (view[direction].map((end) => end + held[direction] - now[direction]));
      return zoom.show({ x: moved("x"), y: moved("y") }, drag);
    }
    const [near, far] = corners(from, at);
    band.setAttribute("x", String(box.x + near.x * box.width));
    band.setAttribute("y", String(box.y + near.y * box.height));
    band.setAttribute("width", String((far.x - near.x) * box.width));
    band.setAttribute("height", String((far.y - near.y) * box.height));
    band.setAttribute("visibility", "visible");
  });
  sheet.addEventListener("pointerup", (event) => {
    if (!drag) return;
    if (!drag.hasMoved && isInside(drag.from)) onClick(values(drag.from));
    else if (drag.hasMoved && !drag.isPan) {
      const [near, far] = corners(drag.from, shares(event)).map((corner) => values(corner));
      if (near.x !== far.x && near.y !== far.y) onSelect(snap({ x: [near.x, far.x], y: upwards ? [far.y, near.y] : [near.y, far.y] }));
    }
  });
  sheet.addEventListener("lostpointercapture", () => {
    drag = null;
    band.setAttribute("visibility", "hidden");
  });
  sheet.addEventListener("pointerleave", hideTooltip);
  sheet.addEventListener("wheel", (event) => {
    if (!(event.ctrlKey || event.metaKey) || !pans) return;
    event.preventDefault();
    zoom.resize("x", extent(zoom.view.x) * 2 ** (event.deltaY / 200), shares(event).x, sheet);
  }, { passive: false });
  return svg("g", {}, [band, sheet]);
}
