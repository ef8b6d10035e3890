/** @import { View } from "viewer/types.js" */
/** @import { Analysis, Named, Timeline } from "viewer/trace/types.js" */
import { panel, tileRow } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted, show } from "viewer/format.js";

/** @param {number} value */
const time = (value) => show(value, "seconds");

/** @param {Timeline} timeline */
function tiles({ analysis: { efficiency, waiting, elapsed, clock, unmatched, messages }, threads }) {
  const ranks = new Set(threads.map(({ rank }) => rank)).size;
  const figures = [
    ["Waiting", show(waiting / elapsed / ranks || 0, "share"), `${time(waiting)} on ${counted(ranks, "rank")}`],
    ...(efficiency ? [
      ["Parallel efficiency", show(efficiency.parallel, "share"), "product of the next 3"],
      ["Load balance", show(efficiency.load_balance, "share"), "low: uneven work"],
      ["Serialisation", show(efficiency.serialisation, "share"), "low: taking turns"],
      ["Transfer", show(efficiency.transfer, "share"), "low: slow messages"],
    ] : []),
    ["Messages", show(messages, "count"), `${show(unmatched.sends + unmatched.receives, "count")} unmatched`],
    ["Clock error", clock.residual_error === null ? "unknown" : time(clock.residual_error), "between any ranks"],
  ];
  return tileRow(figures);
}

/**
 * @template {Named & {time: number}} Row
 * @param {Row[]} rows
 * @param {number} total
 * @param {Record<string, (row: Row) => string>} columns Between the region and the time.
 */
function table(rows, total, columns) {
  /** @param {Row} row */
  function line(row) {
    const share = show(row.time / total || 0, "share");
    return html("tr", {}, [
      html("td", { class: "function", title: row.path }, row.name),
      ...Object.values(columns).map((text) => html("td", {}, text(row))),
      html("td", {}, time(row.time)),
      html("td", { class: "share", style: `--share: ${share}` }, share),
    ]);
  }
  const headings = ["Region", ...Object.keys(columns), "Time", "Share"].map((title) => html("th", {}, title));
  return html("table", {}, [html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows.map(line))]);
}

/** @param {Analysis} analysis */
function panels({ main_cause: main, causes, waits, critical_path: path, kinds, waiting, elapsed }) {
  const byKind = Object.entries(kinds).map(([kind, sum]) => `${kind.replace("_", " ")} ${time(sum)}`).join(", ");
  const mainCause = main && `${show(main.time / waiting, "share")} of the waiting is for rank ${main.rank} within ${main.name}.`;
  return [
    html("div", { class: "halves" }, [
      panel("Causes", mainCause ?? "The work that other ranks waited for.", [], table(causes, waiting, { Rank: ({ rank }) => String(rank) })),
      panel("Critical path", "The work that decides how long the run takes.", [], table(path, elapsed, { Imbalance: ({ imbalance }) => time(imbalance) })),
    ]),
    panel("Largest waits", `In all: ${byKind}.`, [], table(waits, waiting, {
      Call: (row) => [row.function, row.source?.split("/").at(-1)].filter(Boolean).join(" at "),
      Rank: ({ rank }) => String(rank),
      Kind: ({ kind }) => kind.replace("_", " "),
      Cause: (row) => `${row.cause.name} on rank ${row.cause.rank}`,
    })),
  ];
}

/** @type {View} */
export const waits = {
  applies: ({ run }) => Boolean(run.timeline?.sites.length),
  render({ run }) {
    const timeline = /** @type {Timeline} */ (run.timeline);
    return html("div", { class: "stack" }, [tiles(timeline), ...panels(timeline.analysis)]);
  },
};
