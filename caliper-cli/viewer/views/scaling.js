/** @import { Axis } from "viewer/chart/axes.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Row } from "viewer/table/types.js" */
/** @import { Context, Series, Study, View } from "viewer/types.js" */
import { change, get, numbers } from "viewer/address.js";
import { frame, logarithmic, plotBoxes, powersAxis, valueAxis } from "viewer/chart/axes.js";
import { seriesColour } from "viewer/chart/colour.js";
import { chart, largest, legend } from "viewer/chart/marks.js";
import { menu, tick } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { counted, show, showTick } from "viewer/format.js";
import { splitPath, toldApart } from "viewer/names.js";
import { chartPanel, findingsPanel, sheetPanels } from "viewer/panels.js";
import { fitPanels } from "viewer/scaling/fits.js";
import { withTooltip } from "viewer/tooltip.js";

/** @typedef {Series & {colour: string}} Line */

const NAMED_RUNS = 12;
const KINDS = ["Strong scaling", "Weak scaling"];
/** A region that takes no time in the smallest run has no speed-up, but it has a time. */
const FIGURES = /** @type {const} */ (["value", "speedup", "efficiency"]);

/**
 * @param {Study} study
 * @param {Line[]} lines
 * @param {typeof FIGURES[number]} figure
 * @param {Box} box
 */
function plot({ axis, workers, labels }, lines, figure, box) {
  const ideal = figure === "value" ? [] : workers.map((count) => (figure === "speedup" ? count / workers[0] : 1));
  const values = [...ideal, ...lines.flatMap(({ points }) => points.flatMap((point) => point[figure] || []))];
  /** @type {Axis} */
  const x = {
    title: axis[0].toUpperCase() + axis.slice(1),
    place: logarithmic([workers[0], workers[workers.length - 1]], [box.x + 12, box.x + box.width - 12]),
    ticks: workers.map((count, at) => [count, labels[at]]),
  };
  const unit = figure === "value" ? "seconds" : "share";
  // In powers of two, ideal speed-up is a straight line.
  const y = figure === "speedup"
    ? powersAxis("Speed-up", 2, values, [box.y + box.height, box.y], (value) => (value < 1 ? `1/${1 / value}` : String(value)))
    : valueAxis(figure === "value" ? "Time" : "Efficiency", box, largest(values), (value) => showTick(value, unit));

  const marks = lines.toReversed().map(({ name, points, colour }) => {
    const known = points.flatMap((point, at) => {
      const value = point[figure];
      return value || figure === "value" ? [{ point, at, cx: x.place(workers[at]), cy: y.place(value ?? 0) }] : [];
    });
    const dots = known.map(({ point, at, cx, cy }) =>
      withTooltip(svg("circle", { cx, cy, r: 4, style: `fill: ${colour}` }), () => ({
        title: name,
        detail: `${labels[at]} ${axis}`,
        facts: [["Time", show(point.value, "seconds")], ["Speed-up", show(point.speedup, "factor")], ["Efficiency", show(point.efficiency, "share")]],
      })),
    );
    const path = known.map(({ cx, cy }) => `${cx},${cy}`).join(" ");
    return svg("g", { class: "series", "aria-label": name }, [svg("polyline", { points: path, class: "line", style: `stroke: ${colour}` }), ...dots]);
  });
  const idealPath = ideal.map((value, at) => `${x.place(workers[at])},${y.place(value)}`).join(" ");
  return svg("g", {}, [frame(box, x, y), svg("polyline", { points: idealPath, class: "line ideal" }), ...marks]);
}

/**
 * @param {Study} study
 * @param {Series[]} plotted
 * @param {number} width
 */
function draw(study, plotted, width) {
  const names = toldApart(plotted.map(({ path, name }) => (path ? splitPath(path) : [name])));
  const lines = plotted.map((series, at) => ({ ...series, name: names[at], colour: at ? seriesColour(at - 1) : "var(--text)" }));
  const key = legend(70, 8, width - 70, lines.map(({ name, colour }) => [name, colour]));
  const { boxes, bottom } = plotBoxes(FIGURES.length, width, key.bottom + 16, 240);
  return chart("Time, speed-up and efficiency", width, bottom, [key.marks, ...FIGURES.map((figure, at) => plot(study, lines, figure, boxes[at]))]);
}

/**
 * @param {Context} context
 * @param {Study} study
 */
function studyPanels({ report, width }, study) {
  const [kind, kindMenu] = menu("Kind of scaling", "scaling", KINDS, String, KINDS[Number(study.is_weak)]);
  const [all, screen] = [kind === KINDS[1] ? study.weak : study.strong, study.screens[KINDS.indexOf(kind)]];
  const plotted = [...all.keys()].filter((at) => (get("scaling.plot") === null ? all[at].plotted : numbers("scaling.plot").includes(at)));
  /** @param {Row} row */
  function before({ link, depth }) {
    const at = all.findIndex(({ path }) => path === (link?.path ?? ""));
    const others = plotted.filter((other) => other !== at);
    return depth !== undefined && at >= 0 && tick(`Plot ${all[at].name}`, plotted.includes(at), (isOn) => change({ "scaling.plot": isOn ? [...others, at] : others }));
  }
  const run = report.runs[report.largest];
  const caption = `${kind}, from ${study.measure}. The dashed line is ideal. Tick a region below to plot it.`;
  return [
    findingsPanel(run, "Findings", screen),
    chartPanel("Scaling", caption, [kindMenu], draw(study, plotted.map((at) => all[at]), width)),
    ...sheetPanels(run, screen.sheets, { before }),
  ];
}

/** @param {Context} context */
function render(context) {
  const { report, width } = context;
  return [...(report.fits ? fitPanels(report, report.fits, width) : []), ...(report.scaling ? studyPanels(context, report.scaling) : [])];
}

/** @type {View} */
export const scaling = {
  applies: ({ report }) => report.scaling !== null || report.fits !== null,
  subject: ({ report }) => [`Scaling over ${report.fits?.plots.map(({ parameter }) => parameter).join(" and ") ?? report.scaling?.axis}`, ...(report.runs.length > NAMED_RUNS ? [counted(report.runs.length, "run")] : report.runs.map(({ name }) => name))],
  render,
};
