/** @import { Block, Loop, View } from "viewer/types.js" */
import { frame, linear, valueAxis, wholeTicks } from "viewer/chart/axes.js";
import { chart, largest, legend, rect } from "viewer/chart/marks.js";
import { menu } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show, showTick, span } from "viewer/format.js";
import { chartPanel, findingsPanel, sheetPanels } from "viewer/panels.js";
import { withTooltip } from "viewer/tooltip.js";

/**
 * Seconds per iteration.
 * @param {Block} block
 */
function perIteration({ iterations, seconds: { min, max, sum, ranks } }) {
  const count = Math.max(iterations, 1);
  return { min: min / count, mean: sum / Math.max(ranks, 1) / count, max: max / count };
}

/**
 * @param {number} width
 * @param {Loop} loop
 */
function draw(width, { stride, blocks }) {
  const box = { x: 70, y: 30, width: width - 90, height: 300 };
  const steps = blocks.map((block) => ({ ...block, ...perIteration(block), end: block.first + stride }));
  const final = steps[steps.length - 1];
  if (steps.length > 1) final.end = final.first + Math.min(Math.max(final.iterations, 1), stride);
  const [first, end] = [steps[0].first, final.end];
  const edge = linear([first, end], [box.x, box.x + box.width]);
  const y = valueAxis("Time per iteration", box, largest(steps.map(({ max }) => max)), (value) => showTick(value, "seconds"));
  const ticks = wholeTicks(first, end - 1, 12).map((at) => /** @type {[number, string]} */ ([at, show(at, "count")]));
  const x = { title: "Iteration", place: (/** @type {number} */ at) => edge(at + 0.5), ticks };

  /** @param {"min" | "mean" | "max"} figure */
  const corners = (figure) => steps.flatMap((step) => [step.first, step.end].map((at) => `${edge(at)},${y.place(step[figure])}`));
  const several = blocks.some(({ seconds }) => seconds.ranks > 1);
  const targets = steps.map((step) => {
    const strip = { ...box, x: edge(step.first), width: edge(step.end) - edge(step.first) };
    return withTooltip(rect(strip, "transparent", { class: "target" }), () => ({
      title: span("Iteration", step.first, step.end - 1),
      facts: [
        [several ? "Mean" : "Time", show(step.mean, "seconds")],
        several && ["Fastest", show(step.min, "seconds")],
        several && ["Slowest", `${show(step.max, "seconds")} on rank ${step.seconds.max_rank}`],
      ],
    }));
  });
  return chart("Time per iteration", width, box.y + box.height + 44, [
    frame(box, x, y),
    several && svg("polygon", { points: [...corners("max"), ...corners("min").reverse()].join(" "), style: "fill: var(--band)" }),
    svg("polyline", { points: corners("mean").join(" "), class: "line", style: "stroke: var(--compute); stroke-width: 1.5" }),
    several && legend(box.x, 8, box.width, [["Mean over ranks", "var(--compute)"], ["Fastest to slowest rank", "var(--band)"]]).marks,
    ...targets,
  ]);
}

/** @type {View} */
export const iterations = {
  applies: ({ run }) => run.loops.some(({ blocks }) => blocks.length > 0),
  render({ run, width }) {
    const loops = run.loops.filter(({ blocks }) => blocks.length > 0);
    const [loop, loopMenu] = menu("Loop", "loop", loops, ({ name }) => name);
    const screen = run.screens.iterations[run.loops.indexOf(loop)];
    const blocks = loop.stride > 1 ? `, as the mean over blocks of ${loop.stride}` : "";
    return [
      findingsPanel(run, "Findings", screen),
      chartPanel("Time per iteration", `Elapsed time of each pass through the loop ${loop.name}${blocks}.`, [loopMenu], draw(width, loop)),
      ...sheetPanels(run, screen.sheets),
    ];
  },
};
