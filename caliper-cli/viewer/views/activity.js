/** @import { Row, Samples, Times } from "viewer/sampled/types.js" */
/** @import { View } from "viewer/types.js" */
import { saveSvg } from "viewer/chart/save.js";
import { button, panel, select, tileRow } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { activityChart, showRange } from "viewer/sampled/charts.js";
import { ranking, sourcePanel } from "viewer/sampled/code.js";
import { KINDS, Selection, total } from "viewer/sampled/selection.js";
import { remembered } from "viewer/trace/session.js";

/** @type {(keyof Times)[]} */
const MEASURES = ["own", "inclusive"];
const selectionOf = remembered((/** @type {Samples} */ samples) => new Selection(samples));

/**
 * @param {Selection} selection
 * @param {number} threads
 */
function tiles(selection, threads) {
  const { seconds, range, samples } = selection;
  const ticks = Math.max(samples.ticks_per_second * (selection.timeOf(range[1]) - selection.timeOf(range[0])), 1);
  const shares = seconds.map((part) => part / total(seconds) || 0);
  const figures = KINDS.map(([, name], kind) => {
    // Agresti and Coull's, as in cali activity.
    const centre = (shares[kind] * ticks + 2) / (ticks + 4);
    const error = Math.sqrt((centre * (1 - centre)) / (ticks + 4));
    return [name, show(shares[kind], "share"), `± ${show(error, "share")}, ${show(seconds[kind], "seconds")}`];
  });
  const [, parallel, mpi] = shares;
  const remark = mpi > 0 ? "and MPI waits for that" : "the parallel share";
  const gain = parallel > 0 || threads > 1 ? [`≤ ${show(parallel, "share")}`, remark] : ["?", "record with more"];
  return tileRow([...figures, ["More threads save", ...gain]]);
}

/**
 * Offers the whole run and its phases, and names the range if it is none of those.
 * @param {Selection} selection
 * @param {() => void} redraw
 */
function rangeChoice(selection, redraw) {
  const { length, phases } = selection.samples;
  const times = selection.range.map((slice) => selection.timeOf(slice));
  const choices = [
    { times: [0, length], name: "Whole run" },
    ...(phases.length > 1 ? phases : []).map(({ from, to, function: name }) => ({ times: [from, to], name: `${showRange([from, to])}: ${name ?? "no samples"}` })),
  ];
  const known = choices.find((choice) => choice.times.every((time, end) => time === times[end]));
  const current = known ?? { times, name: showRange(times) };
  return select("Range", known ? choices : [...choices, current], ({ name }) => name, ({ times: [from, to] }) => { selection.select(from, to); redraw(); }, current);
}

/** @type {View} */
export const activity = {
  applies: ({ run }) => run.samples !== null,
  render({ run, width }) {
    const selection = selectionOf(/** @type {Samples} */ (run.samples));
    const view = html("div", { class: "stack sampled" });
    function redraw() {
      const focused = document.activeElement?.ariaLabel;
      const lines = selection.rows("lines");
      const chart = activityChart(selection, width, redraw);
      /** @param {Row} row A function opens at its hottest line. */
      function open({ place: { name, file, line } }) {
        const within = lines.find(({ place }) => place.file === file && place.name === name);
        selection.marked = { file: Number(file), line: line ?? within?.place.line ?? 1 };
        redrawSource();
        source?.scrollIntoView({ block: "nearest" });
      }
      function redrawSource() {
        const next = sourcePanel(selection, lines, redrawSource);
        source?.replaceWith(next);
        source = next;
      }
      let source = selection.samples.files.length > 0 ? sourcePanel(selection, lines, redrawSource) : null;
      const controls = [
        rangeChoice(selection, redraw),
        select("Time to rank by", MEASURES, (measure) => `Rank by ${measure} time`, (measure) => { selection.measure = measure; redraw(); }, selection.measure),
        button("Save SVG", () => saveSvg(chart, "Activity")),
      ];
      view.replaceChildren(
        panel("Activity", `Elapsed time, ${run.coverage}. Drag to select a range; click to clear it. Idle includes threading overhead.`, controls, chart),
        tiles(selection, run.summary.threads),
        html("div", { class: "halves" }, [ranking(selection, "Line", lines, open), ranking(selection, "Function", selection.rows("functions"), open)]),
        source ?? "",
      );
      [...view.querySelectorAll("select")].find(({ ariaLabel }) => ariaLabel === focused)?.focus();
    }
    redraw();
    return view;
  },
};
