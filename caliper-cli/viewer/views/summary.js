/** @import { Summary, View } from "viewer/types.js" */
import { panel } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";

/** @param {Summary} summary */
function tiles({ elapsed, seconds, efficiency, imbalance, thread_use: threads, overhead, ranks }) {
  const mpiShare = seconds.mpi / (seconds.compute + seconds.mpi + seconds.startup);
  const figures = [
    ["Elapsed", show(elapsed, "seconds"), ranks > 1 ? "slowest rank" : "in regions"],
    seconds.mpi > 0 && ["In MPI", show(mpiShare, "share"), "without start-up"],
    efficiency && ["Load balance", show(efficiency.load_balance, "share"), "mean / max compute"],
    efficiency && ["Communication", show(efficiency.communication, "share"), "max compute / run time"],
    imbalance && ["Worst imbalance", show(imbalance.value, "factor"), imbalance.name],
    threads && ["Thread utilisation", show(threads.utilisation, "share"), `${threads.threads} threads`],
    overhead && ["Recording cost", show(overhead.share, "share"), "estimated"],
  ];
  /** @param {string[]} figure */
  const tile = ([name, value, remark]) =>
    html("div", { class: "tile" }, [html("span", {}, name), html("b", {}, value), html("small", {}, remark)]);
  return html("div", { class: "tiles" }, figures.map((figure) => figure && tile(figure)));
}

/** @param {Summary} summary */
function findings(summary) {
  const entries = summary.findings.flatMap(({ topic, needs_attention: attention, lines }) => [
    html("dt", { class: attention && "attention" }, topic),
    html("dd", {}, lines.map((line) => html("div", {}, line))),
  ]);
  return html("dl", { class: "findings" }, entries);
}

/** @param {Summary} summary */
function largestRegions({ top }) {
  const rows = top.map(({ name, path, value, share, estimated }) =>
    html("li", { title: path }, [
      html("span", {}, name),
      html("span", {}, [estimated && "~", show(value, "seconds"), html("small", {}, show(share, "share"))]),
      html("i", { style: `width: ${(100 * value) / top[0].value || 0}%` }),
    ]),
  );
  return html("ol", { class: "ranking" }, rows);
}

/** @type {View} */
export const summary = {
  applies: () => true,
  render: ({ run }) =>
    html("div", { class: "stack" }, [
      tiles(run.summary),
      html("div", { class: "beside" }, [
        panel("Summary", null, [], findings(run.summary)),
        panel("Largest regions", `Exclusive time, ${run.coverage}`, [], largestRegions(run.summary)),
      ]),
    ]),
};
