/** @import { Samples, Times } from "viewer/sampled/types.js" */
/** @import { Context, View } from "viewer/types.js" */
import { menu, select } from "viewer/controls.js";
import { chartPanel, findingsPanel, sheetPanels, tableBehind } from "viewer/panels.js";
import { remembered } from "viewer/remembered.js";
import { activityChart, shareSheet, showRange } from "viewer/sampled/charts.js";
import { ranking, sourcePanel } from "viewer/sampled/code.js";
import { Selection } from "viewer/sampled/selection.js";

/** @type {(keyof Times)[]} */
const MEASURES = ["own", "inclusive"];
const selectionOf = remembered((/** @type {Samples} */ samples) => new Selection(samples));

/** @param {Context} context */
function render({ run, width }) {
  const selection = selectionOf(/** @type {Samples} */ (run.samples));
  const [measure, measureMenu] = menu("Time to rank by", "measure", MEASURES, (each) => `Rank by ${each} time`);
  selection.measure = measure;
  selection.restore();
  const { length, phases } = selection.samples;
  const [from, to] = selection.range.map((slice) => selection.timeOf(slice));
  // In the order of the run's screens.
  const ranges = [
    { times: [0, length], name: "Whole run" },
    ...(phases.length > 1 ? phases : []).map((phase) => ({ times: [phase.from, phase.to], name: `${showRange([phase.from, phase.to])}: ${phase.function ?? "no samples"}` })),
  ];
  const known = ranges.findIndex(({ times }) => times[0] === from && times[1] === to);
  if (known < 0) ranges.push({ times: [from, to], name: showRange([from, to]) });
  const rangeMenu = select("Range", ranges, ({ name }) => name, ({ times }) => ({ range: times }), ranges.at(known));
  const screen = run.screens.activity[known];
  const footers = [`cali activity --from ${from.toFixed(4)}s --to ${to.toFixed(4)}s adds the errors of sampling, and what more threads can save.`];
  const lines = selection.rows("lines");
  const caption = `Elapsed time, ${run.coverage}. Drag to select a range; click to clear it. Idle includes threading overhead.`;
  const { element } = tableBehind(run, "Course", (title) => shareSheet(title, selection));
  return [
    screen && findingsPanel(run, "Findings", screen),
    chartPanel("Activity", caption, [rangeMenu, measureMenu], activityChart(selection, width), element),
    ...sheetPanels(run, screen?.sheets ?? [{ ...shareSheet("Shares", selection, [selection.range]), footers }]),
    ranking(run, selection, "Line", lines, lines),
    ranking(run, selection, "Function", selection.rows("functions"), lines),
    selection.samples.files.length > 0 && sourcePanel(selection, lines),
  ];
}

/** @type {View} */
export const activity = { applies: ({ run }) => run.samples !== null, render };
