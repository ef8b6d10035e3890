/** @import { Context, Split, View } from "viewer/types.js" */
import { frame, rankAxis, valueAxis } from "viewer/chart/axes.js";
import { ACTIVITIES, bins, chart, largest, legend, rect } from "viewer/chart/marks.js";
import { chartPanel } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show, showTick, span } from "viewer/format.js";
import { withTooltip } from "viewer/tooltip.js";

const MOST_BARS = 256;

/** @param {Split} split */
const total = (split) => split.compute + split.mpi + split.startup;

/** @param {Context} context */
function draw({ run: { ranks, summary }, width }) {
  const box = { x: 70, y: 30, width: width - 80, height: 190 };
  const activities = ACTIVITIES.filter(([activity]) => summary.seconds[activity] > 0);
  const x = rankAxis(box, ranks.map(({ rank }) => rank));
  const y = valueAxis("Elapsed", box, largest(ranks.map(({ seconds }) => total(seconds))), (value) => showTick(value, "seconds"));
  const step = box.width / ranks.length;

  const bars = bins([...ranks.keys()], MOST_BARS).map((bin) => {
    const members = bin.map((index) => ranks[index]);
    const { seconds } = members.reduce((a, b) => (b.seconds.compute > a.seconds.compute ? b : a));
    const room = bin.length * step;
    let below = 0;
    const parts = activities.map(([activity]) => {
      const bottom = y.place(below);
      below += seconds[activity];
      const part = { x: box.x + bin[0] * step + room * 0.12, y: y.place(below), width: room * 0.76, height: bottom - y.place(below) };
      return rect(part, `var(--${activity})`);
    });
    return withTooltip(svg("g", { class: "bar" }, parts), () => ({
      title: span("Rank", members[0].rank, members[members.length - 1].rank),
      facts: activities.map(([activity, name]) => [name, show(seconds[activity], "seconds")]),
    }));
  });
  const key = legend(box.x, 8, box.width, activities.map(([activity, name]) => [name, `var(--${activity})`]));
  return chart("Compute and MPI time by rank", width, box.y + box.height + 44, [frame(box, x, y), ...bars, key.marks]);
}

/** @type {View} */
export const rankTime = {
  applies: ({ run }) => run.ranks.length > 1 && run.summary.seconds.mpi > 0,
  render(context) {
    const binned = context.run.ranks.length > MOST_BARS ? " A bar shows the busiest of several ranks." : "";
    return chartPanel("Compute and MPI", `A rank that computes less waits longer in MPI.${binned}`, () => [], () => draw(context));
  },
};
