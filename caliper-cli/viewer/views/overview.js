/** @import { Run, View, Weights } from "viewer/types.js" */
import { change, get, numbers } from "viewer/address.js";
import { flame } from "viewer/chart/colour.js";
import { chart, label, legend, rect } from "viewer/chart/marks.js";
import { button, menu, search } from "viewer/controls.js";
import { html, svg } from "viewer/dom.js";
import { counted, show } from "viewer/format.js";
import { fit, textWidth } from "viewer/names.js";
import { callers, childrenOf, lineage, pathsOf } from "viewer/nodes.js";
import { chartPanel, findingsPanel, sheetPanels, tableBehind } from "viewer/panels.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { withTooltip } from "viewer/tooltip.js";

const ROW = 24;
const NARROWEST = 1;
/** Deeper calls come into view by zooming. */
const MOST_LEVELS = 48;
const MOST_CALLERS = 8;

/**
 * @typedef {{weights: Weights, focus: number | null, width: number}} State
 * @typedef {{id: number, level: number, x: number, width: number}} Frame
 */

/**
 * The focus and its nearest callers at full width, then its callees, largest first.
 * @param {Run} run
 * @param {State} state
 */
function layOut({ nodes }, { weights: { subtree }, focus, width }) {
  const children = childrenOf(nodes, (a, b) => subtree[b] - subtree[a]);
  const total = children(null).reduce((sum, root) => sum + subtree[root], 0);
  const scale = width / (focus === null ? total : subtree[focus]);
  const above = lineage(nodes, focus).slice(-MOST_CALLERS);
  /** @type {Frame[]} */
  const frames = above.map((id, level) => ({ id, level, x: 0, width }));
  /** @param {number | null} parent @param {number} level @param {number} x */
  function place(parent, level, x) {
    for (const id of children(parent)) {
      const wide = subtree[id] * scale;
      if (!(wide >= NARROWEST) || level >= MOST_LEVELS) return;
      frames.push({ id, level, x, width: wide });
      place(id, level + 1, x);
      x += wide;
    }
  }
  place(focus, above.length, 0);
  return { frames, total };
}

/**
 * @param {Run} run
 * @param {State} state
 */
function draw(run, state) {
  const { nodes, ranks } = run;
  const { values: own, subtree, unit } = state.weights;
  const { frames, total } = layOut(run, state);

  /** @param {number} id */
  const describe = (id) => ({
    title: nodes[id].name,
    detail: [callers(nodes, id), nodes[id].source].filter(Boolean).join("\n"),
    facts: /** @type {([string, string] | false)[]} */ ([
      ["Inclusive", `${show(subtree[id], unit)} (${show(subtree[id] / total, "share")})`],
      ["Own", (nodes[id].estimated ? "~" : "") + show(own[id], unit)],
      nodes[id].visits !== null && ["Visits", show(nodes[id].visits, "count")],
      nodes[id].entered < ranks.length && ["Entered by", `${nodes[id].entered} of ${ranks.length} ranks`],
    ]),
  });

  const marks = frames.map(({ id, level, x, width }) => {
    const { name, activity } = nodes[id];
    const fill = activity === "compute" ? flame(own[id] / subtree[id]) : `var(--flame-${activity})`;
    const full = `${name}  ${show(subtree[id], unit)}`;
    const text = [full, name, fit(name, width - 12)].find((each) => textWidth(each) <= width - 12);
    const frame = svg("g", { class: "frame", "data-key": id, role: "button", tabindex: 0, "aria-label": name }, [
      rect({ x, y: level * ROW, width: Math.max(width - 1, NARROWEST), height: ROW - 1 }, fill, { rx: 3 }),
      text && label(x + 6, level * ROW + ROW / 2 - 0.5, text),
    ]);
    const zoom = () => change({ "flame.zoom": id === state.focus ? nodes[id].parent : id });
    frame.addEventListener("click", zoom);
    frame.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), zoom()));
    return withTooltip(frame, () => describe(id));
  });

  const levels = frames.reduce((most, frame) => Math.max(most, frame.level + 1), 0);
  /** @type {[string, string][]} */
  const keys = [["Mostly in callees", flame(0)], ["Mostly its own", flame(1)]];
  if (nodes.some((node) => node.activity === "mpi")) keys.push(["MPI", "var(--flame-mpi)"]);
  if (nodes.some((node) => node.activity === "startup")) keys.push(["MPI start-up", "var(--flame-startup)"]);
  const key = legend(0, levels * ROW + 18, state.width, keys);
  return chart("Flame graph", state.width, key.bottom, [...marks, key.marks]);
}

/**
 * How many regions have the text in their name, and their share. One that another called counts once.
 * @param {Run} run
 * @param {Weights} weights
 * @param {(name: string) => boolean} matches
 */
function describeMatches({ nodes }, { values }, matches) {
  /** @type {boolean[]} */
  const isWithin = [];
  for (const { name, parent } of nodes) isWithin.push(matches(name) || (parent !== null && isWithin[parent]));
  const [part, whole] = [values.filter((_, id) => isWithin[id]), values].map((each) => each.reduce((sum, own) => sum + own, 0));
  return `${counted(nodes.filter(({ name }) => matches(name)).length, "region")} found, ${show(part / whole, "share")} with callees`;
}

/**
 * @param {Run} run
 * @param {number} width
 */
function flameGraph(run, width) {
  const { nodes } = run;
  const [weights, metricMenu] = menu("Metric", "metric", run.weights, ({ name }) => name);
  const { name, unit, values, subtree } = weights;
  const [zoomed] = numbers("flame.zoom");
  const graph = draw(run, { weights, focus: subtree[zoomed] > 0 ? zoomed : null, width });
  const found = html("span", { role: "status" });
  function mark() {
    const query = get("flame.find")?.toLowerCase() ?? "";
    const matches = (/** @type {string | null} */ text) => Boolean(text?.toLowerCase().includes(query));
    graph.querySelectorAll(".frame").forEach((frame) => frame.classList.toggle("faded", !matches(frame.ariaLabel)));
    found.textContent = query && describeMatches(run, weights, matches);
  }
  mark();
  const { element } = tableBehind(run, "Frames", (title) => sheetOf(title, [...nodes.keys()].sort((one, other) => subtree[other] - subtree[one]), {
    Region: (id) => [nodes[id].name],
    Inclusive: (id) => figure(subtree[id], unit),
    Own: (id) => figure(values[id], unit),
  }, (id) => ({ path: pathsOf(nodes)[id] })));
  const controls = [found, search("Search regions", "flame.find", mark), metricMenu, button("Reset zoom", () => change({ "flame.zoom": null }))];
  return chartPanel("Flame graph", `Widths are ${name} with callees, ${run.coverage}. Click a region to zoom.`, controls, graph, element);
}

/** @type {View} */
export const overview = {
  applies: () => true,
  render({ run, width }) {
    const { summary } = run.screens;
    const hasTime = run.weights[0].values.some((seconds) => seconds > 0);
    return [findingsPanel(run, "Summary", summary), hasTime && flameGraph(run, width), ...sheetPanels(run, summary.sheets)];
  },
};
