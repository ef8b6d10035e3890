/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Network, NetworkPiece, NetworkSeries, View } from "viewer/types.js" */
import { frame, plotBoxes, powersAxis } from "viewer/chart/axes.js";
import { seriesColour } from "viewer/chart/colour.js";
import { chart, legend } from "viewer/chart/marks.js";
import { menu } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { counted, show, showTick } from "viewer/format.js";
import { chartPanel, findingsPanel, sheetPanels, tableBehind } from "viewer/panels.js";
import { withTooltip } from "viewer/tooltip.js";

/** @typedef {NetworkSeries & {name: string, colour: string}} Curve */

/** Straight strokes for each piece, which is bent on logarithmic axes. */
const STROKES = 24;
const EVERY = "All operations";

/** @param {NetworkPiece} piece @param {number} bytes */
const fitted = ({ latency, bandwidth }, bytes) => (latency ?? 0) + bytes / (bandwidth ?? Infinity);

/** @param {Network} network @returns {Curve[]} */
function curves({ series }) {
  const operations = [...new Set(series.map(({ operation }) => operation))];
  return series.map((each) => ({
    ...each,
    name: each.ranks > 1 ? `${each.operation}, ${each.ranks} ranks` : each.operation,
    colour: each.ranks > 1 ? seriesColour(operations.indexOf(each.operation)) : "var(--faint)",
  }));
}

/**
 * @param {Curve[]} shown
 * @param {"time" | "rate"} measure
 * @param {Box} box
 */
function plot(shown, measure, box) {
  /** @param {number} bytes @param {number} seconds */
  const value = (bytes, seconds) => (measure === "time" ? seconds : bytes / seconds);
  /** @param {Curve} curve */
  const drawable = ({ points }) => points.filter(({ bytes, min, median }) => bytes > 0 && min > 0 && median > 0);
  const all = shown.flatMap(drawable);
  const x = powersAxis("Message size", 10, all.map(({ bytes }) => bytes), [box.x, box.x + box.width], (bytes) => showTick(bytes, "bytes"));
  const values = all.flatMap(({ bytes, min, median }) => [value(bytes, min), value(bytes, median)]);
  /** @param {number} tick */
  const text = (tick) => showTick(tick, measure === "time" ? "seconds" : "bytes");
  const y = powersAxis(measure === "time" ? "Time" : "Bytes a second", 10, values, [box.y + box.height, box.y], text);

  /** @param {Curve} curve @param {NetworkPiece} piece */
  function line({ colour, ranks }, piece) {
    const from = Math.max(piece.from_bytes, 1);
    const sizes = Array.from({ length: STROKES + 1 }, (_, step) => from * (piece.to_bytes / from) ** (step / STROKES));
    const known = sizes.filter((bytes) => bytes > 0 && fitted(piece, bytes) > 0);
    const points = known.map((bytes) => `${x.place(bytes)},${y.place(value(bytes, fitted(piece, bytes)))}`).join(" ");
    return svg("polyline", { points, class: "line", style: `stroke: ${colour}; stroke-width: 1.5`, "stroke-dasharray": ranks > 2 && "5 3" });
  }
  /** @param {Curve} curve */
  const dots = (curve) =>
    drawable(curve).flatMap(({ bytes, min, median, spread, first }) => {
      const [cx, cy] = [x.place(bytes), y.place(value(bytes, median))];
      const style = `stroke: ${curve.colour}; fill: ${curve.ranks > 2 ? "var(--panel)" : curve.colour}`;
      const dot = withTooltip(svg("circle", { cx, cy, r: 2.5, style }), () => ({
        title: curve.name,
        detail: counted(bytes, "byte"),
        facts: [["Median", show(median, "seconds")], ["Minimum", show(min, "seconds")], ["Spread", show(spread, "share")], ["First run", show(first, "seconds")], ["Rate", `${show(bytes / median, "bytes")}/s`]],
      }));
      return [svg("line", { x1: cx, x2: cx, y1: cy, y2: y.place(value(bytes, min)), style, opacity: 0.4 }), dot];
    });
  const marks = shown.toReversed().map((curve) => svg("g", { class: "series" }, [...curve.pieces.map((piece) => line(curve, piece)), ...dots(curve)]));
  return svg("g", {}, [frame(box, x, y), ...marks]);
}

/** @param {Curve[]} shown @param {number} width */
function draw(shown, width) {
  const key = legend(70, 8, width - 70, [...new Map(shown.map(({ operation, colour }) => [operation, colour]))]);
  const { boxes, bottom } = plotBoxes(2, width, key.bottom + 16, 340);
  return chart("Time and rate by message size", width, bottom, [key.marks, plot(shown, "time", boxes[0]), plot(shown, "rate", boxes[1])]);
}

/** @type {View} */
export const network = {
  applies: ({ report }) => report.network !== null,
  subject: ({ report }) => [report.network?.label ?? null],
  render({ report, width }) {
    if (!report.network || !report.network_screen) return [];
    const [file, [screen, sizes]] = [report.network, report.network_screen];
    const all = curves(file);
    const [chosen, operationMenu] = menu("Operation", "operation", [EVERY, ...new Set(all.map(({ operation }) => operation))]);
    const shown = all.filter(({ operation }) => [EVERY, operation].includes(chosen));
    const { element } = tableBehind(undefined, "Every size", () => sizes);
    const several = file.ranks > 2 ? " Solid is one pair, and dashed is all ranks at once." : "";
    return [
      findingsPanel(undefined, "Measurement", screen),
      chartPanel("Network", `Dots are medians, with a stroke to the minimum. Lines are the fit.${several}`, [operationMenu], draw(shown, width), element),
      ...sheetPanels(undefined, screen.sheets.toReversed()),
    ];
  },
};
