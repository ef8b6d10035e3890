// The formulas of the Scaling page: the runs, each formula with its interval, and the prediction.

/** @import { Axis } from "viewer/chart/axes.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Row } from "viewer/table/types.js" */
/** @import { Fits, FittedSeries, Plot } from "viewer/scaling/types.js" */
/** @import { Report } from "viewer/types.js" */
import { change, get, numbers } from "viewer/address.js";
import { frame, logarithmic, plotBoxes, powersAxis } from "viewer/chart/axes.js";
import { seriesColour } from "viewer/chart/colour.js";
import { chart, largest, legend } from "viewer/chart/marks.js";
import { tick } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show, showTick } from "viewer/format.js";
import { splitPath, textWidth, toldApart } from "viewer/names.js";
import { chartPanel, findingsPanel, sheetPanels } from "viewer/panels.js";
import { withTooltip } from "viewer/tooltip.js";

/** @typedef {FittedSeries & {colour: string}} Line */

/** A time that is next to nothing would flatten all others. */
const MOST_RATIO = 1e6;

/**
 * Ticks at the runs and at the prediction, as far as their labels have room.
 * @param {Plot} plot
 * @param {Box} box
 * @returns {Axis}
 */
function parameterAxis({ parameter, held, steps, runs, target }, box) {
  const ends = /** @type {[number, number]} */ ([steps[0], steps[steps.length - 1]]);
  const place = logarithmic(ends, [box.x + 12, box.x + box.width - 12]);
  /** @type {Axis["ticks"]} */
  const ticks = [];
  for (const value of [...ends, target ?? ends[1], ...runs.map(([, value]) => value)]) {
    const text = String(Number(value.toPrecision(10)));
    const hasRoom = ticks.every((other) => Math.abs(place(other[0]) - place(value)) > (textWidth(other[1]) + textWidth(text)) / 2 + 6);
    if (hasRoom) ticks.push([value, text]);
  }
  return { title: held ? `${parameter}, at ${held}` : parameter, place, ticks };
}

/**
 * @param {Report} report
 * @param {Fits} fits
 * @param {Line[]} lines
 * @param {number} index Of the plot.
 * @param {Box} box
 */
function plot(report, fits, lines, index, box) {
  const { steps, runs, target } = fits.plots[index];
  const values = lines.flatMap(({ curves, measured }) => [...curves[index].flatMap(({ value, high }) => [value, high]), ...runs.map(([run]) => measured[run])]);
  const least = largest(values) / MOST_RATIO;
  const x = parameterAxis(fits.plots[index], box);
  const y = powersAxis("Time", 10, values.filter((value) => value > least), [box.y + box.height, box.y], (value) => showTick(value, "seconds"));
  /** @param {number} value What is below the axis, such as 0, lies on it. */
  const height = (value) => Math.min(y.place(value), box.y + box.height);

  const marks = lines.toReversed().map(({ name, colour, formula, curves, measured, predicted }) => {
    /** @param {"value" | "low" | "high"} figure */
    const along = (figure) => curves[index].map((point, step) => `${x.place(steps[step])},${height(point[figure])}`);
    const dots = runs.map(([run, value]) =>
      withTooltip(svg("circle", { cx: x.place(value), cy: height(measured[run]), r: 3, style: `fill: ${colour}` }), () => ({
        title: name,
        detail: report.runs[run].name,
        facts: [[fits.plots[index].parameter, String(value)], ["Measured", show(measured[run], "seconds")]],
      })),
    );
    const ring = target !== null && withTooltip(
      svg("circle", { class: "predicted", cx: x.place(target), cy: height(predicted.value), r: 5, style: `fill: var(--panel); stroke: ${colour}; stroke-width: 2` }),
      () => ({
        title: name,
        detail: fits.target,
        facts: [["Predicted", show(predicted.value, "seconds")], ["Low", show(predicted.low, "seconds")], ["High", show(predicted.high, "seconds")], ["Formula", formula]],
      }),
    );
    return {
      band: svg("polygon", { points: [...along("high"), ...along("low").reverse()].join(" "), style: `fill: ${colour}; fill-opacity: 0.12` }),
      line: svg("g", { class: "fit", "aria-label": name }, [svg("polyline", { points: along("value").join(" "), class: "line", style: `stroke: ${colour}` }), ...dots, ring]),
    };
  });
  return svg("g", {}, [frame(box, x, y), ...marks.map(({ band }) => band), ...marks.map(({ line }) => line)]);
}

/**
 * @param {Report} report
 * @param {Fits} fits
 * @param {number} width
 */
export function fitPanels(report, fits, width) {
  const { series, screen, plots } = fits;
  const plotted = [...series.keys()].filter((at) => (get("scaling.fit") === null ? series[at].plotted : numbers("scaling.fit").includes(at)));
  const names = toldApart(plotted.map((at) => (series[at].path ? splitPath(series[at].path) : [series[at].name])));
  const lines = plotted.map((at, line) => ({ ...series[at], name: names[line], colour: at ? seriesColour(at - 1) : "var(--text)" }));
  const key = legend(70, 8, width - 70, lines.map(({ name, colour }) => [name, colour]));
  const { boxes, bottom } = plotBoxes(plots.length, width, key.bottom + 16, 320);
  const drawn = chart("Formulas and runs", width, bottom, [key.marks, ...boxes.map((box, at) => plot(report, fits, lines, at, box))]);
  /** @param {Row} row */
  function before(row) {
    const at = screen.sheets[0].rows.indexOf(row);
    const others = plotted.filter((other) => other !== at);
    return at >= 0 && tick(`Plot the formula of ${series[at].name}`, plotted.includes(at), (isOn) => change({ "scaling.fit": isOn ? [...others, at] : others }));
  }
  const run = report.runs[report.largest];
  const ring = plots.some(({ target }) => target !== null) ? ` The rings predict ${fits.target}.` : "";
  const caption = `The column ${fits.measure}, without callees. Dots are runs, a line is a formula, and its band is the 95% interval.${ring} Tick a region below to plot it.`;
  return [findingsPanel(run, "Prediction", screen), chartPanel("Formulas", caption, [], drawn), ...sheetPanels(run, screen.sheets, { before, wraps: true })];
}
