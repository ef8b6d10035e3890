/** @import { Axis } from "viewer/chart/axes.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Network, NetworkPiece, NetworkSeries, View } from "viewer/types.js" */
import { frame, logarithmic, wholeTicks } from "viewer/chart/axes.js";
import { seriesColour } from "viewer/chart/colour.js";
import { chart, largest, legend } from "viewer/chart/marks.js";
import { chartPanel, panel, select, tileRow } from "viewer/controls.js";
import { html, svg } from "viewer/dom.js";
import { counted, show, showTick } from "viewer/format.js";
import { withTooltip } from "viewer/tooltip.js";

/** @typedef {NetworkSeries & {name: string, colour: string}} Curve */

/** Straight strokes for each piece, which is bent on logarithmic axes. */
const STROKES = 24;
const EVERY = "All operations";

/** @param {number | null} bandwidth */
const rate = (bandwidth) => (bandwidth === null ? "–" : `${show(bandwidth, "bytes")}/s`);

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
 * Whole decades around `values`.
 * @param {string} title
 * @param {number[]} values
 * @param {[number, number]} range
 * @param {(value: number) => string} text
 * @returns {Axis}
 */
function decades(title, values, range, text) {
  const exponents = values.map(Math.log10);
  const low = exponents.length ? Math.floor(exponents.reduce((a, b) => Math.min(a, b))) : 0;
  const high = low + Math.max(Math.ceil(largest(exponents.map((each) => each - low))), 1);
  return {
    title,
    place: logarithmic([10 ** low, 10 ** high], range),
    ticks: wholeTicks(low, high, 8).map((exponent) => [10 ** exponent, text(10 ** exponent)]),
  };
}

/**
 * @param {Curve[]} shown
 * @param {"time" | "rate"} figure
 * @param {Box} box
 */
function plot(shown, figure, box) {
  /** @param {number} bytes @param {number} seconds */
  const value = (bytes, seconds) => (figure === "time" ? seconds : bytes / seconds);
  /** @param {Curve} curve */
  const drawable = ({ points }) => points.filter(({ bytes, min, median }) => bytes > 0 && min > 0 && median > 0);
  const all = shown.flatMap(drawable);
  const x = decades("Message size", all.map(({ bytes }) => bytes), [box.x, box.x + box.width], (bytes) => showTick(bytes, "bytes"));
  const values = all.flatMap(({ bytes, min, median }) => [value(bytes, min), value(bytes, median)]);
  /** @param {number} tick */
  const text = (tick) => showTick(tick, figure === "time" ? "seconds" : "bytes");
  const y = decades(figure === "time" ? "Time" : "Bytes a second", values, [box.y + box.height, box.y], text);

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
        facts: [["Median", show(median, "seconds")], ["Minimum", show(min, "seconds")], ["Spread", show(spread, "share")], ["First run", show(first, "seconds")], ["Rate", rate(bytes / median)]],
      }));
      return [svg("line", { x1: cx, x2: cx, y1: cy, y2: y.place(value(bytes, min)), style, opacity: 0.4 }), dot];
    });
  const marks = shown.toReversed().map((curve) => svg("g", { class: "series" }, [...curve.pieces.map((piece) => line(curve, piece)), ...dots(curve)]));
  return svg("g", {}, [frame(box, x, y), ...marks]);
}

/** @param {Curve[]} shown @param {number} width */
function draw(shown, width) {
  const key = legend(70, 8, width - 70, [...new Map(shown.map(({ operation, colour }) => [operation, colour]))]);
  const box = { x: 70, y: key.bottom + 16, width: width / 2 - 100, height: 340 };
  return chart("Time and rate by message size", width, box.y + box.height + 44, [
    key.marks,
    plot(shown, "time", box),
    plot(shown, "rate", { ...box, x: width / 2 + 70 }),
  ]);
}

/** @param {NetworkSeries} series */
const emptyMessage = ({ points }) => points.find(({ bytes }) => bytes === 0)?.median ?? null;

/** @param {Network} network */
function tiles({ series, clock, multiply }) {
  const [pair, copy] = ["ping-pong", "memcpy"].map((name) => series.find(({ operation }) => operation === name));
  /** @param {NetworkSeries} each */
  const lastRate = ({ pieces }) => rate(pieces[pieces.length - 1].bandwidth);
  return tileRow([
    pair ? ["Fitted latency", show(pair.pieces[0].latency, "seconds") || "–", "ping-pong, one way"] : null,
    pair ? ["Zero-byte time", show(emptyMessage(pair), "seconds"), "measured"] : null,
    pair ? ["Bandwidth", lastRate(pair), "largest messages"] : null,
    copy ? ["memcpy", lastRate(copy), "largest copies"] : null,
    ["Multiply", show(multiply, "seconds"), "floating-point"],
    ["MPI_Wtick", show(clock.wtick, "seconds"), clock.is_global ? "clocks are global" : "clocks are not global"],
    ["Timer cost", show(clock.cost, "seconds"), `resolution ${show(clock.resolution, "seconds")}`],
  ]);
}

/** @param {Curve[]} all */
function fits(all) {
  const rows = all.flatMap((curve) =>
    curve.pieces.map((piece, at) => [
      at ? "" : curve.name,
      `${show(piece.from_bytes, "count")} to ${show(piece.to_bytes, "count")}`,
      show(piece.latency, "seconds") || "–",
      rate(piece.bandwidth),
      show(piece.error, "share"),
      at ? "" : show(emptyMessage(curve), "seconds"),
    ]),
  );
  const headings = ["Operation", "Bytes", "Fitted latency", "Bandwidth", "Fit error", "Measured at 0 bytes"];
  return html("table", {}, [
    html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((text) => html("td", {}, text))))),
  ]);
}

/** @type {View} */
export const network = {
  applies: ({ report }) => report.network !== null,
  render({ report, width }) {
    const file = /** @type {Network} */ (report.network);
    const all = curves(file);
    let chosen = EVERY;
    /** @param {() => void} redraw */
    const controls = (redraw) => [
      select("Operation", [EVERY, ...new Set(all.map(({ operation }) => operation))], String, (operation) => {
        chosen = operation;
        redraw();
      }),
    ];
    const shown = () => all.filter(({ operation }) => [EVERY, operation].includes(chosen));
    const origin = report.runs.length > 0 ? `From ${file.label}, on ${counted(file.ranks, "rank")}. ` : "";
    const several = file.ranks > 2 ? " Solid is one pair, and dashed is all ranks at once." : "";
    return html("div", { class: "stack" }, [
      file.notes.length > 0 && html("ul", { class: "notes", role: "note" }, file.notes.map((note) => html("li", {}, note))),
      tiles(file),
      chartPanel("Network", `${origin}Dots are medians, with a stroke to the minimum. Lines are the fit.${several}`, controls, () => draw(shown(), width)),
      panel("Fit", "Time = latency + bytes / bandwidth, for one pair in one direction. A dash is a term too small to tell.", [], fits(all)),
    ]);
  },
};
