/** @import { Change, Context, Difference, View } from "viewer/types.js" */
import { linear } from "viewer/chart/axes.js";
import { chart, fit, label, largest, rect, textWidth } from "viewer/chart/marks.js";
import { chartPanel, select } from "viewer/controls.js";
import { html, svg } from "viewer/dom.js";
import { show, showSigned } from "viewer/format.js";
import { withTooltip } from "viewer/tooltip.js";

const ROW = 26;
/** Room for the figure at the end of a bar. */
const FIGURE = 72;

/** @param {Change} change */
function relative({ before, after, relative }) {
  if (before === null || after === null) return before === null ? "new" : "gone";
  return relative !== null && relative >= 9 ? show(after / before, "factor") : showSigned(relative, "share");
}

/**
 * @param {Context} context
 * @param {Difference} difference
 * @param {string} title
 * @param {boolean} hasShares Whether each value is also given as a share of its total.
 */
function draw({ width }, { before, after, rows, total }, title, hasShares) {
  const column = hasShares ? 116 : 84;
  const names = rows.map((row) => (rows.some((other) => other !== row && other.name === row.name) ? row.phrase : row.name));
  const left = Math.min(largest(names.map(textWidth)), width / 3.5) + 12;
  const [down, up] = [-1, 1].map((sign) => largest(rows.map((row) => sign * row.difference)));
  const x = linear([-down, up], [left + (down > 0 ? FIGURE : 0), width - 82 - 2 * column - FIGURE]);
  const top = 50;
  const bottom = top + rows.length * ROW;
  /** @param {number} y @param {string[]} texts @param {"" | "faint" | "strong"} tone */
  const figures = (y, texts, tone) => texts.map((text, at) => label(width - 2 - [84 + column, 84, 0][at], y, text, "end", tone));
  /** @param {number | null} seconds @param {number | null} whole */
  const value = (seconds, whole) => show(seconds, "seconds") + (hasShares && seconds && whole ? ` (${show(seconds / whole, "share")})` : "");
  /** @param {Change} change */
  const values = (change) => [value(change.before, total.before), value(change.after, total.after), relative(change)];

  const marks = rows.map((row, at) => {
    const y = top + (at + 0.5) * ROW;
    const [zero, tip] = [x(0), x(row.difference)];
    const slower = row.difference >= 0;
    const bar = { x: Math.min(zero, tip), y: y - 8, width: Math.abs(tip - zero), height: 16 };
    const group = svg("g", { class: "change" }, [
      rect({ x: 0, y: y - ROW / 2, width, height: ROW }, "transparent", { class: "target" }),
      label(left - 12, y, fit(names[at], left - 11), "end"),
      rect(bar, slower ? "var(--more)" : "var(--less)", { rx: 2 }),
      label(tip + (slower ? 6 : -6), y, showSigned(row.difference, "seconds"), slower ? "start" : "end"),
      ...figures(y, values(row), ""),
    ]);
    return withTooltip(group, () => ({ title: row.name, detail: row.path, facts: [["B − A", showSigned(row.difference, "seconds")]] }));
  });
  return chart(title, width, bottom + 34, [
    label(0, 9, fit(`A: ${before}    B: ${after}`, width), "start", "faint"),
    ...figures(top - 12, ["A", "B", "Change"], "faint"),
    ...marks,
    svg("line", { x1: x(0), x2: x(0), y1: top, y2: bottom, class: "axis" }),
    svg("line", { x1: 0, x2: width, y1: bottom + 6, y2: bottom + 6, class: "grid" }),
    label(left - 12, bottom + 22, "Total", "end", "strong"),
    label(x(0) + 6, bottom + 22, showSigned(total.difference, "seconds"), "start", "strong"),
    ...figures(bottom + 22, values(total), "strong"),
  ]);
}

/** @type {View} */
export const difference = {
  applies: ({ report }) => report.differences.length > 0,
  render(context) {
    const { differences, runs } = context.report;
    let shown = differences[Math.max(runs.indexOf(context.run) - 1, 0)];
    const view = html("div", { class: "stack" });
    function redraw() {
      const { sampled } = shown;
      const choice = differences.length > 1 && select("Compared run", differences, ({ after }) => `B: ${after}`, (picked) => {
        shown = picked;
        redraw();
        view.querySelector("select")?.focus();
      }, shown);
      const elapsed = "elapsed time, B minus A: mean over ranks.";
      const regions = { title: "Difference", caption: "The largest changes in exclusive time, B minus A: mean over ranks, summed over threads.", figures: shown };
      const parts = !sampled ? [regions] : [
        { title: "By activity", caption: `The changes in ${elapsed}`, figures: { ...shown, total: sampled.total, rows: sampled.activities } },
        { title: "By function", caption: `The largest changes in own ${elapsed}`, figures: { ...shown, total: sampled.total, rows: sampled.functions } },
        regions,
      ];
      view.replaceChildren(...parts.map(({ title, caption, figures }, at) =>
        chartPanel(title, caption, () => [at === 0 && choice], () => draw(context, figures, caption, figures !== shown))));
    }
    redraw();
    return view;
  },
};
