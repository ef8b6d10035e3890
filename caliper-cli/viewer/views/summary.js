/** @import { Run, Summary, View } from "viewer/types.js" */
import { panel, tileRow } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";

/** @param {Run} run */
function tiles({ summary, ranks, coverage }) {
  const { elapsed, mpi_share: mpiShare, efficiency, imbalance, thread_use: threads, overhead } = summary;
  const figures = [
    ["Elapsed", show(elapsed, "seconds"), ranks.length > 1 ? "slowest rank" : summary.ranks > 1 ? coverage : "in regions"],
    mpiShare > 0 && ["In MPI", show(mpiShare, "share"), "after start-up"],
    efficiency && ["Load balance", show(efficiency.load_balance, "share"), "mean / max compute"],
    efficiency && ["Comm. efficiency", show(efficiency.communication, "share"), "max compute / run time"],
    imbalance && ["Worst imbalance", show(imbalance.value, "factor"), imbalance.name],
    threads && ["Thread utilisation", show(threads.utilisation, "share"), `${threads.threads} threads`],
    overhead && ["Recording cost", overhead.share < 0.001 ? "< 0.1%" : show(overhead.share, "share"), "estimated"],
  ];
  return tileRow(figures);
}

/** @param {Summary} summary */
function findings(summary) {
  const entries = summary.findings.flatMap(({ topic, needs_attention: attention, lines }) => [
    html("dt", { class: attention && "attention" }, topic),
    html("dd", {}, lines.map((line) => html("div", {}, line))),
  ]);
  return html("dl", { class: "findings" }, entries);
}

/** @param {Run} run */
function largestRegions({ summary: { top }, largest, nodes }) {
  const rows = top.map(({ path, value, share, estimated }, at) => {
    const { name, parent, activity } = nodes[largest[at]];
    return html("li", { title: path }, [
      html("span", {}, [name, parent !== null && html("small", {}, ` in ${nodes[parent].name}`)]),
      html("span", {}, [estimated && "~", show(value, "seconds"), html("small", { class: "share" }, show(share, "share"))]),
      html("i", { style: `width: ${(100 * value) / top[0].value || 0}%; background: var(--${activity})` }),
    ]);
  });
  return html("ol", { class: "ranking" }, rows);
}

/** @type {View} */
export const summary = {
  applies: () => true,
  render: ({ run }) =>
    html("div", { class: "stack" }, [
      tiles(run),
      html("div", { class: "beside" }, [
        panel("Summary", null, [], findings(run.summary)),
        panel("Largest regions", `Exclusive time, ${run.coverage}`, [], largestRegions(run)),
      ]),
    ]),
};
