/** @import { View } from "viewer/types.js" */
import { frame, powersAxis, valueAxis } from "viewer/chart/axes.js";
import { chart, label, largest, rect } from "viewer/chart/marks.js";
import { menu } from "viewer/controls.js";
import { svg } from "viewer/dom.js";
import { show, showTick } from "viewer/format.js";
import { callers, pathsOf } from "viewer/nodes.js";
import { chartPanel, sheetPanels } from "viewer/panels.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { withTooltip } from "viewer/tooltip.js";

/** @type {[string, number][]} */
const PERCENTILES = [["p50", 0.5], ["p90", 0.9], ["p99", 0.99], ["p99.9", 0.999]];
const BARS_PER_DECADE = 20;
/** Seconds. A logarithmic axis has no place for 0. */
const SHORTEST = 1e-9;
/** A region with fewer visits is not the one that the page opens with. */
const MANY_VISITS = 20;

/** @typedef {{id: number, lengths: [number, number][], all: number, percentiles: number[]}} Region */

/**
 * @param {number} id
 * @param {[number, number][]} lengths
 * @returns {Region}
 */
function regionOf(id, lengths) {
  const all = lengths.reduce((sum, [, count]) => sum + count, 0);
  const percentiles = PERCENTILES.map(([, share]) => {
    let left = all * share * (1 - 1e-12);
    return lengths.find(([, count]) => (left -= count) <= 0)?.[0] ?? 0;
  });
  return { id, lengths, all, percentiles };
}

/**
 * @param {number} width
 * @param {Region} region
 */
function draw(width, { lengths, all, percentiles }) {
  const box = { x: 70, y: 64, width: width - 100, height: 280 };
  const bars = [...Map.groupBy(lengths, ([seconds]) => Math.floor(Math.log10(Math.max(seconds, SHORTEST)) * BARS_PER_DECADE))].map(([bar, inside]) => ({
    ends: [bar, bar + 1].map((edge) => 10 ** (edge / BARS_PER_DECADE)),
    count: inside.reduce((sum, [, count]) => sum + count, 0),
  }));
  const x = powersAxis("Length of a visit", 10, bars.flatMap(({ ends }) => ends), [box.x, box.x + box.width], (value) => showTick(value, "seconds"));
  const y = valueAxis("Share of the visits", box, largest(bars.map(({ count }) => count / all)), (value) => showTick(value, "share"));
  const bottom = box.y + box.height;
  const marks = bars.map(({ ends, count }) => {
    // One slow visit among millions must still show.
    const [[left, right], height] = [ends.map(x.place), Math.max(bottom - y.place(count / all), 2)];
    return withTooltip(rect({ x: left, y: bottom - height, width: Math.max(right - left - 1, 1), height }, "var(--compute)"), () => ({
      title: ends.map((seconds) => show(seconds, "seconds")).join(" to "),
      facts: [["Visits", `${show(count, "count")} (${show(count / all, "share")})`]],
    }));
  });
  const rules = PERCENTILES.flatMap(([name], at) => {
    const [place, top] = [x.place(Math.max(percentiles[at], SHORTEST)), 50 - 14 * at];
    const text = `${name} ${show(percentiles[at], "seconds")}`;
    const isLeft = place > box.x + 100;
    return [svg("line", { x1: place, x2: place, y1: isLeft ? top : box.y, y2: bottom, class: "axis" }), label(place + (isLeft ? -4 : 4), top, text, isLeft ? "end" : "start")];
  });
  return chart("Lengths of the visits", width, bottom + 44, [frame(box, x, y), ...rules, ...marks]);
}

/** @type {View} */
export const visits = {
  applies: ({ run }) => run.nodes.some(({ lengths }) => lengths),
  render({ run, width }) {
    const { nodes } = run;
    const regions = nodes.flatMap(({ lengths }, id) => (lengths ? regionOf(id, lengths) : []));
    regions.sort((one, other) => other.percentiles[2] - one.percentiles[2]);
    const paths = pathsOf(nodes);
    const [region, regionMenu] = menu("Region", "visits.of", regions, ({ id }) => paths[id], regions.find(({ all }) => all >= MANY_VISITS));
    const sheet = sheetOf("Percentiles", regions, {
      Region: ({ id }) => [nodes[id].name, null, null, callers(nodes, id)],
      Visits: ({ all }) => figure(all, "count"),
      ...Object.fromEntries(PERCENTILES.map(([name], at) => [name, (/** @type {Region} */ { percentiles }) => figure(percentiles[at], "seconds")])),
    }, ({ id }) => ({ path: paths[id] }));
    const caption = `How long the visits of ${nodes[region.id].name} took, on all ranks. p99 is the time that 99 of 100 did not exceed.`;
    return [chartPanel("Lengths of the visits", caption, [regionMenu], draw(width, region)), ...sheetPanels(run, [sheet])];
  },
};
