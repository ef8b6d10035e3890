/** @import { Memory, Run, View } from "viewer/types.js" */
import { frame, linear, roundStep, valueAxis } from "viewer/chart/axes.js";
import { seriesColour } from "viewer/chart/colour.js";
import { chart, largest, legend } from "viewer/chart/marks.js";
import { menu } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show, showTick } from "viewer/format.js";
import { callers, pathsOf } from "viewer/nodes.js";
import { chartPanel, findingsPanel, sheetPanels, tableBehind } from "viewer/panels.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { withTooltip } from "viewer/tooltip.js";

/** In the order of a point's values. */
const KINDS = ["Heap", "Resident memory"];
const COLUMNS = ["bytes at peak", "bytes at exit", "allocated bytes", "allocations"];
/** The ranks with the highest peaks get colours, and no more than the second number are drawn. */
const [COLOURED, DRAWN] = [6, 256];

/** @typedef {{rank: number, memory: Memory, peaks: number[]}} Course */

/**
 * @param {number} width
 * @param {Course[]} courses The highest first.
 * @param {number} kind
 */
function draw(width, courses, kind) {
  const colour = (/** @type {number} */ at) => (at < COLOURED ? seriesColour(at) : "var(--band)");
  const keys = courses.slice(0, COLOURED + 1).map(({ rank }, at) => /** @type {[string, string]} */ ([at < COLOURED ? `Rank ${rank}` : "Other ranks", colour(at)]));
  const key = legend(70, 8, width - 90, keys);
  const box = { x: 70, y: key.bottom + 12, width: width - 100, height: 300 };
  const end = largest(courses.map(({ memory }) => memory.points.length * memory.seconds_per_point));
  const step = roundStep(end, box.width / 90);
  const ticks = Array.from({ length: Math.floor(end / step) + 1 }, (_, at) => /** @type {[number, string]} */ ([at * step, showTick(at * step, "seconds")]));
  const x = { title: "Time", place: linear([0, end], [box.x, box.x + box.width]), ticks };
  const y = valueAxis(KINDS[kind], box, courses[0].peaks[kind], (value) => showTick(value, "bytes"));
  const every = Math.ceil(courses.length / DRAWN);
  const lines = courses.flatMap(({ rank, memory, peaks }, at) => {
    if (at >= COLOURED && at % every) return [];
    const corners = memory.points.flatMap((point, index) => [index, index + 1].map((edge) => `${x.place(edge * memory.seconds_per_point)},${y.place(point[kind])}`));
    const line = svg("polyline", { points: corners.join(" "), class: "line", style: `stroke: ${colour(at)}; stroke-width: 2` });
    return withTooltip(line, () => ({ title: `Rank ${rank}`, facts: KINDS.map((name, which) => [`${name} at its peak`, show(peaks[which], "bytes")]) }));
  });
  return chart("Memory over time", width, box.y + box.height + 44, [frame(box, x, y), ...lines.reverse(), courses.length > 1 && key.marks]);
}

/** @param {Run} run */
function holders({ nodes, weights, coverage }) {
  const columns = COLUMNS.flatMap((name) => weights.filter((each) => each.name === name));
  const rows = [...nodes.keys()].filter((id) => columns.some(({ values }) => values[id] > 0));
  rows.sort((one, other) => columns[0].values[other] - columns[0].values[one]);
  const cells = Object.fromEntries(columns.map(({ name, unit, values }) => [name, (/** @type {number} */ id) => figure(values[id], unit)]));
  const sheet = sheetOf("Who allocates", rows, { Region: (id) => [nodes[id].name, null, null, callers(nodes, id)], ...cells }, (id) => ({ path: pathsOf(nodes)[id] }));
  return { ...sheet, title: `A block belongs to the region that allocated it; ${coverage}.` };
}

/** @type {View} */
export const memory = {
  applies: ({ run }) => run.ranks.some((rank) => rank.memory),
  render({ run, width }) {
    const [name, kindMenu] = menu("Kind", "memory", KINDS);
    const kind = KINDS.indexOf(name);
    const courses = run.ranks.flatMap(({ rank, memory }) => (memory ? { rank, memory, peaks: KINDS.map((_, at) => largest(memory.points.map((point) => point[at]))) } : []));
    courses.sort((one, other) => other.peaks[kind] - one.peaks[kind]);
    const { element } = tableBehind(run, "Peaks", (title) => sheetOf(title, courses, {
      Rank: ({ rank }) => figure(rank, "count"),
      Heap: ({ peaks }) => figure(peaks[0], "bytes"),
      "Resident memory": ({ peaks }) => figure(peaks[1], "bytes"),
    }));
    const findings = run.screens.summary.findings.filter(({ topic }) => topic === "Memory");
    const caption = `${kind === 0 ? "The bytes that the program has allocated and not freed" : "The bytes of the whole process that are in the machine's memory"}, at their most in each stretch of time.`;
    return [
      findingsPanel(run, "Findings", { ...run.screens.summary, findings }),
      chartPanel("Memory over time", caption, [kindMenu], draw(width, courses, kind), element),
      ...sheetPanels(run, [holders(run)]),
    ];
  },
};
