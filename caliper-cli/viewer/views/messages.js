/** @import { Run, View } from "viewer/types.js" */
import { frame, linear, wholeTicks } from "viewer/chart/axes.js";
import { colourBar, sequential } from "viewer/chart/colour.js";
import { chart, largest, rect } from "viewer/chart/marks.js";
import { menu } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { counted, show, span } from "viewer/format.js";
import { chartPanel, tableBehind } from "viewer/panels.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { withTooltip } from "viewer/tooltip.js";

const MOST_BINS = 128;
const LONGEST_SIDE = 540;
/** The least traffic must not look like none. */
const FAINTEST = 0.12;
const MEASURES = /** @type {const} */ (["bytes", "messages"]);

/**
 * Sums the traffic between blocks of ranks.
 * @param {Run} run
 */
function matrix(run) {
  const ranks = Math.max(run.summary.ranks, 1 + largest(run.ranks.map(({ rank, sent }) => largest([rank, ...sent.map(([to]) => to)]))));
  const block = Math.ceil(ranks / MOST_BINS);
  /** @type {Map<number, {from: number, to: number, messages: number, bytes: number}>} */
  const cells = new Map();
  for (const { rank, sent } of run.ranks) {
    for (const [receiver, messages, bytes] of sent) {
      const [from, to] = [Math.floor(rank / block), Math.floor(receiver / block)];
      const cell = cells.get(from * MOST_BINS + to) ?? { from: from * block, to: to * block, messages: 0, bytes: 0 };
      cell.messages += messages;
      cell.bytes += bytes;
      cells.set(from * MOST_BINS + to, cell);
    }
  }
  return { ranks, block, cells: [...cells.values()] };
}

/**
 * @param {ReturnType<typeof matrix>} traffic
 * @param {"bytes" | "messages"} measure
 * @param {number} width
 */
function draw({ ranks, block, cells }, measure, width) {
  const side = Math.min(LONGEST_SIDE, width - 90);
  const box = { x: 70, y: 4, width: side, height: side };
  const step = side / ranks;
  const gap = step > 8 ? 1 : 0;
  const most = largest(cells.map((cell) => cell[measure]));
  /** @param {number} share */
  const colour = (share) => sequential(FAINTEST + (1 - FAINTEST) * (share || 0));
  /** @param {number} first */
  const last = (first) => Math.min(first + block, ranks) - 1;
  /** @param {number} first */
  const extent = (first) => (last(first) - first + 1) * step - gap;

  const marks = cells.map((cell) => {
    const place = { x: box.x + cell.to * step, y: box.y + cell.from * step, width: extent(cell.to), height: extent(cell.from) };
    return withTooltip(rect(place, colour(cell[measure] / most)), () => ({
      title: `${span("Rank", cell.from, last(cell.from))} to ${span("rank", cell.to, last(cell.to))}`,
      facts: [
        ["Messages", show(cell.messages, "count")],
        ["Bytes", show(cell.bytes, "bytes")],
        ["Mean size", show(cell.bytes / cell.messages || 0, "bytes")],
      ],
    }));
  });
  /** @param {string} title @param {number} start */
  const axis = (title, start) => ({
    title,
    place: linear([-0.5, ranks - 0.5], [start, start + side]),
    ticks: wholeTicks(0, ranks - 1, 14).map((rank) => /** @type {[number, string]} */ ([rank, String(rank)])),
  });
  const key = { x: box.x + side - 180, y: side + 34, width: 180, height: 8 };
  return chart("Traffic by sender and receiver", side + 90, side + 62, [
    rect(box, "var(--heat-0)"),
    frame(box, axis("Receiver", box.x), axis("Sender", box.y), { grid: false }),
    svg("g", { class: "cells", "shape-rendering": "crispEdges" }, marks),
    colourBar(key, colour, ["0", show(most, measure === "bytes" ? "bytes" : "count")]),
  ]);
}

/** @type {View} */
export const messages = {
  applies: ({ run }) => run.ranks.some(({ sent }) => sent.length > 0),
  render({ run, width }) {
    const traffic = matrix(run);
    const [bytes, count] = MEASURES.map((measure) => traffic.cells.reduce((sum, cell) => sum + cell[measure], 0));
    const binned = traffic.block > 1 ? ` A cell sums blocks of ${traffic.block} ranks.` : "";
    const [measure, measureMenu] = menu("Metric", "matrix", MEASURES);
    const pairs = () => run.ranks.flatMap(({ rank, sent }) => sent.map(([to, messages, bytes]) => ({ rank, to, messages, bytes })));
    const { element } = tableBehind(run, "Pairs", (title) => sheetOf(title, pairs().sort((one, other) => other[measure] - one[measure]), {
      Sender: ({ rank }) => figure(rank, "count"),
      Receiver: ({ to }) => figure(to, "count"),
      Messages: (pair) => figure(pair.messages, "count"),
      Bytes: (pair) => figure(pair.bytes, "bytes"),
    }));
    const caption = `Coloured by ${measure}. ${counted(count, "point-to-point message")}, ${show(bytes, "bytes")} in all.${binned}`;
    return [chartPanel("Message matrix", caption, [measureMenu], draw(traffic, measure, width), element)];
  },
};
