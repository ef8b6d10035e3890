/** @import { Axis } from "viewer/chart/axes.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Series, Study, View } from "viewer/types.js" */
import { frame, logarithmic, valueAxis, wholeTicks } from "viewer/chart/axes.js";
import { seriesColour } from "viewer/chart/colour.js";
import { chart, largest, legend } from "viewer/chart/marks.js";
import { chartPanel, panel, select } from "viewer/controls.js";
import { html, svg } from "viewer/dom.js";
import { show, showTick } from "viewer/format.js";
import { withTooltip } from "viewer/tooltip.js";

const KINDS = ["Strong scaling", "Weak scaling"];

/** @param {Series[]} all */
function plotted(all) {
  return all.filter((series) => series.plotted).map((series, at) => ({ ...series, colour: at ? seriesColour(at - 1) : "var(--text)" }));
}

/**
 * @param {Study} study
 * @param {Series[]} all
 * @param {"speedup" | "efficiency"} figure
 * @param {Box} box
 */
function plot({ axis, workers, labels }, all, figure, box) {
  const lines = plotted(all);
  const ideal = workers.map((count) => (figure === "speedup" ? count / workers[0] : 1));
  const reached = largest(lines.flatMap(({ points }) => points.map((point) => point[figure] ?? 0)));
  const most = Math.max(reached, largest(ideal));
  /** @type {Axis} */
  const x = {
    title: axis[0].toUpperCase() + axis.slice(1),
    place: logarithmic([workers[0], workers[workers.length - 1]], [box.x + 12, box.x + box.width - 12]),
    ticks: workers.map((count, at) => [count, labels[at]]),
  };
  const y = figure === "speedup" ? speedupAxis(box, lines, most) : valueAxis("Efficiency", box, most, (value) => showTick(value, "share"));

  const marks = lines.toReversed().map(({ name, points, colour }) => {
    const known = points.flatMap((point, at) => {
      const value = point[figure];
      return value ? [{ point, at, cx: x.place(workers[at]), cy: y.place(value) }] : [];
    });
    const dots = known.map(({ point, at, cx, cy }) =>
      withTooltip(svg("circle", { cx, cy, r: 4, style: `fill: ${colour}` }), () => ({
        title: name,
        detail: `${labels[at]} ${axis}`,
        facts: [["Time", show(point.value, "seconds")], ["Speed-up", show(point.speedup, "factor")], ["Efficiency", show(point.efficiency, "share")]],
      })),
    );
    const path = known.map(({ cx, cy }) => `${cx},${cy}`).join(" ");
    return svg("g", { class: "series" }, [svg("polyline", { points: path, class: "line", style: `stroke: ${colour}` }), ...dots]);
  });
  const idealPath = ideal.map((value, at) => `${x.place(workers[at])},${y.place(value)}`).join(" ");
  return svg("g", {}, [frame(box, x, y), svg("polyline", { points: idealPath, class: "line ideal" }), ...marks]);
}

/**
 * In powers of two, so that ideal scaling is a straight line.
 * @param {Box} box
 * @param {Series[]} lines
 * @param {number} most
 * @returns {Axis}
 */
function speedupAxis(box, lines, most) {
  const least = Math.min(1, ...lines.flatMap(({ points }) => points.map((point) => point.speedup || 1)));
  const low = Math.floor(Math.log2(least));
  const high = Math.max(Math.ceil(Math.log2(most)), 1);
  const powers = wholeTicks(low, high, 10);
  return {
    title: "Speed-up",
    place: logarithmic([2 ** low, 2 ** high], [box.y + box.height, box.y]),
    ticks: powers.map((power) => [2 ** power, power < 0 ? `1/${2 ** -power}` : String(2 ** power)]),
  };
}

/**
 * @param {Study} study
 * @param {Series[]} all
 * @param {number} width
 */
function draw(study, all, width) {
  const key = legend(70, 8, width - 70, plotted(all).map(({ name, colour }) => [name, colour]));
  const box = { x: 70, y: key.bottom + 16, width: width / 2 - 90, height: 280 };
  return chart("Speed-up and efficiency", width, box.y + box.height + 44, [
    key.marks,
    plot(study, all, "speedup", box),
    plot(study, all, "efficiency", { ...box, x: width / 2 + 80 }),
  ]);
}

/**
 * @param {Study} study
 * @param {Series[]} all
 * @param {() => void} redraw
 */
function tableParts({ labels }, all, redraw) {
  const rows = all.map((series) => {
    const tick = html("input", { type: "checkbox", checked: series.plotted });
    tick.addEventListener("change", () => {
      series.plotted = tick.checked;
      redraw();
    });
    const { speedup, efficiency } = series.points[labels.length - 1];
    return html("tr", {}, [
      html("td", { style: `--depth: ${Math.min(series.depth, 32)}` }, html("label", {}, [tick, series.name])),
      ...series.points.map(({ value }) => html("td", {}, show(value, "seconds"))),
      html("td", {}, show(speedup, "factor")),
      html("td", { class: series.stops_at !== null && "attention" }, show(efficiency, "share")),
      html("td", {}, series.stops_at !== null && labels[series.stops_at]),
    ]);
  });
  const headings = ["Region", ...labels, "Speed-up", "Efficiency", "Stops at"];
  return [html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text)))), html("tbody", {}, rows)];
}

/** @type {View} */
export const scaling = {
  applies: ({ report }) => report.scaling !== null,
  render({ report, width }) {
    const study = /** @type {Study} */ (report.scaling);
    const all = () => (study.is_weak ? study.weak : study.strong);
    const table = html("table");
    /** @param {() => void} redraw */
    function controls(redraw) {
      const fillTable = () => table.replaceChildren(...tableParts(study, all(), redraw));
      fillTable();
      /** @param {string} kind */
      function pick(kind) {
        study.is_weak = kind === KINDS[1];
        fillTable();
        redraw();
      }
      return [select("Kind of scaling", KINDS, String, pick, KINDS[Number(study.is_weak)])];
    }
    const limit = showTick(study.acceptable, "share");
    return html("div", { class: "stack" }, [
      chartPanel("Scaling", `From ${study.measure}. The dashed line is ideal.`, controls, () => draw(study, all(), width)),
      panel("Scaling by region", `Time by ${study.axis}. A region stops where its efficiency stays below ${limit}. Tick one to plot it.`, [], table),
    ]);
  },
};
