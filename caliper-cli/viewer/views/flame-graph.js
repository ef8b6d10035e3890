/** @import { Context, View, Weights } from "viewer/types.js" */
import { flame } from "viewer/chart/colour.js";
import { chart, fit, label, legend, rect } from "viewer/chart/marks.js";
import { button, chartPanel, search, select } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { callers, childrenOf, lineage } from "viewer/nodes.js";
import { hideTooltip, withTooltip } from "viewer/tooltip.js";

const ROW = 24;
const NARROWEST = 1;
/** Deeper calls come into view by zooming. */
const MOST_LEVELS = 48;
const MOST_CALLERS = 8;

/**
 * @typedef {{weights: Weights, focus: number | null, query: string}} State
 * @typedef {{id: number, level: number, x: number, width: number}} Frame
 */

/**
 * The focus and its nearest callers at full width, then its callees, largest first.
 * @param {Context} context
 * @param {State} state
 */
function layOut({ run: { nodes }, width }, { weights: { subtree }, focus }) {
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
 * @param {Context} context
 * @param {State} state
 * @param {() => void} redraw
 */
function draw(context, state, redraw) {
  const { nodes, ranks } = context.run;
  const { values: own, subtree, unit } = state.weights;
  const { frames, total } = layOut(context, state);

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
    const text = fit(full, width - 12) === full ? full : fit(name, width - 12);
    const faded = !name.toLowerCase().includes(state.query);
    const frame = svg("g", { class: faded ? "frame faded" : "frame", role: "button", tabindex: 0, "aria-label": name }, [
      rect({ x, y: level * ROW, width: Math.max(width - 1, NARROWEST), height: ROW - 1 }, fill, { rx: 3 }),
      text && label(x + 6, level * ROW + ROW / 2 - 0.5, text),
    ]);
    const zoom = () => {
      state.focus = id === state.focus ? nodes[id].parent : id;
      hideTooltip();
      redraw();
    };
    frame.addEventListener("click", zoom);
    frame.addEventListener("keydown", (event) => event.key === "Enter" && zoom());
    return withTooltip(frame, () => describe(id));
  });

  const levels = frames.reduce((most, frame) => Math.max(most, frame.level + 1), 0);
  /** @type {[string, string][]} */
  const keys = [["Mostly in callees", flame(0)], ["Mostly its own", flame(1)]];
  if (nodes.some((node) => node.activity === "mpi")) keys.push(["MPI", "var(--flame-mpi)"]);
  if (nodes.some((node) => node.activity === "startup")) keys.push(["MPI start-up", "var(--flame-startup)"]);
  const key = legend(0, levels * ROW + 18, context.width, keys);
  return chart("Flame graph", context.width, key.bottom, [...marks, key.marks]);
}

/** @type {View} */
export const flameGraph = {
  applies: ({ run }) => run.columns[0].values.some((seconds) => seconds > 0),
  render(context) {
    const { columns, coverage } = context.run;
    const weights = /** @type {Weights[]} */ (columns.filter(({ subtree }) => subtree));
    /** @type {State} */
    const state = { weights: weights[0], focus: null, query: "" };
    /** @param {() => void} redraw */
    function controls(redraw) {
      /** @param {Partial<State>} change */
      const update = (change) => {
        Object.assign(state, change);
        redraw();
      };
      return [
        search((query) => update({ query })),
        weights.length > 1 && select("Metric", weights, ({ name }) => name, (each) => update({ weights: each, focus: null })),
        button("Reset zoom", () => update({ focus: null })),
      ];
    }
    const caption = `Inclusive, ${coverage}. Click a region to zoom.`;
    return chartPanel("Flame graph", caption, controls, (redraw) => draw(context, state, redraw));
  },
};
