/** @import { Point } from "viewer/chart/gestures.js" */
/** @import { Range } from "viewer/chart/zoom.js" */
/** @import { Bins, Grid, Scale } from "viewer/trace/binning.js" */
/** @import { Field, Items, Subject } from "viewer/trace/fields.js" */
/** @import { Filter } from "viewer/trace/filters.js" */
/** @import { Recipe } from "viewer/trace/recipes.js" */
/** @import { Session } from "viewer/trace/session.js" */
import { get, link, note, numbers } from "viewer/address.js";
import { zoomSurface } from "viewer/chart/gestures.js";
import { chart } from "viewer/chart/marks.js";
import { zoomButtons } from "viewer/chart/zoom-controls.js";
import { Zoom } from "viewer/chart/zoom.js";
import { button, select } from "viewer/controls.js";
import { html, svg } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { chartPanel, tableBehind } from "viewer/panels.js";
import { remembered } from "viewer/remembered.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { aggregate, binsOf, operatorsFor, scaleOf } from "viewer/trace/binning.js";
import { itemsOf, showValue } from "viewer/trace/fields.js";
import { pickText } from "viewer/trace/model.js";
import { binRange, describeArea, drawGrid, growsUpwards, leftMargin } from "viewer/trace/plot.js";
import { RECIPES, SHAPES } from "viewer/trace/recipes.js";
import { filteredView } from "viewer/trace/session.js";

/** Pixels. */
const [BIN, HEIGHT, BAR] = [10, 400, 36];

/** What is charted. The items and the zoom last until something that they depend on changes. */
class Builder {
  /** @type {{filter: Filter, subject: Subject, items: Items} | undefined} */
  #data;
  /** @type {{items: Items, scales: Scale[], zoom: Zoom} | undefined} */
  #axes;

  /**
   * Reads the address. What it lacks, or names wrongly, is as in the first ready chart of its data.
   * @param {Session} session
   */
  prepare({ trace, filters: { current: filter } }) {
    const [data, ...names] = get("chart")?.split(",") ?? [];
    const usual = RECIPES.find((each) => each.subject === data) ?? RECIPES[0];
    const { subject } = usual;
    if (this.#data?.filter !== filter || this.#data.subject !== subject) this.#data = { filter, subject, items: itemsOf(trace, filter, subject) };
    const { items } = this.#data;
    const [x, y, metric] = [usual.x, usual.y, usual.metric].map((name, at) =>
      items.fields.find((each) => each.name === names[at]) ?? items.fields.filter((each) => each.name === name)[0]);
    const shape = SHAPES.find((each) => each === names[3]) ?? usual.shape;
    const operator = operatorsFor(metric).find((each) => each === (names[4] ?? usual.operator)) ?? "Fair";
    const fields = [shape === "Y histogram" ? null : x, shape === "X histogram" ? null : y];
    const known = this.#axes?.items === items ? this.#axes.scales : [];
    const scales = fields.map((each) => known.find((scale) => scale.field === each) ?? scaleOf(items, each));
    if (!this.#axes || scales.some((scale, at) => scale !== known[at])) {
      this.#axes = { items, scales, zoom: new Zoom({ x: scales[0].whole, y: scales[1].whole }, { x: 1, y: 1 }, "chart.zoom") };
    }
    this.#axes.zoom.restore();
    return { ...this.#axes, metric, recipe: { subject, shape, x: x.name, y: y.name, metric: metric.name, operator } };
  }
}

const builderOf = remembered(() => new Builder());

/**
 * The zoom lasts while the axes do.
 * @param {Recipe} recipe
 * @param {Partial<Recipe>} changes
 */
function changed(recipe, changes) {
  const { subject, x, y, metric, shape, operator } = { ...recipe, ...changes };
  const keepsAxes = Object.keys(changes).every((key) => ["metric", "operator"].includes(key));
  return { chart: String([subject, x, y, metric, shape, operator]), "chart.zoom": keepsAxes ? get("chart.zoom") : null, cell: null };
}

/**
 * @param {Recipe} recipe
 * @param {Items} items
 * @param {Field} metric
 * @param {Subject[]} subjects
 */
function choices(recipe, { fields }, metric, subjects) {
  /**
   * @template {string} Choice
   * @param {string} name
   * @param {readonly Choice[]} options
   * @param {Choice} chosen
   * @param {(picked: Choice) => Partial<Recipe>} effect
   */
  const choice = (name, options, chosen, effect) =>
    html("label", {}, [html("small", {}, name), select(name, options, String, (picked) => changed(recipe, effect(picked)), chosen)]);
  const axes = fields.filter(({ kind }) => kind !== "one").map(({ name }) => name);
  return [
    choice("Data", subjects, recipe.subject, (subject) => RECIPES.find((each) => each.subject === subject) ?? {}),
    choice("Chart", SHAPES, recipe.shape, (shape) => ({ shape })),
    recipe.shape !== "Y histogram" && choice("X axis", axes, recipe.x, (x) => ({ x })),
    recipe.shape !== "X histogram" && choice("Y axis", axes, recipe.y, (y) => ({ y })),
    choice("Metric", fields.map(({ name }) => name), recipe.metric, (name) => ({ metric: name })),
    choice("Operator", operatorsFor(metric), recipe.operator, (operator) => ({ operator })),
  ];
}

/**
 * @param {Grid} grid
 * @param {Point} at
 */
function cellAt({ x, y, counts }, at) {
  const [column, row] = [Math.floor((at.x - x.start) / x.size), Math.floor((at.y - y.start) / y.size)];
  return column >= 0 && column < x.count && counts[row * x.count + column] > 0 ? row * x.count + column : null;
}

/**
 * A box takes in every bin that it touches, since an item may lie anywhere in its bin.
 * @param {Bins} bins
 * @param {Range} range
 * @returns {Range}
 */
function snapped({ start, size }, [from, to]) {
  return [start + size * Math.floor((from - start) / size + 1e-6), start + size * Math.ceil((to - start) / size - 1e-6)];
}

export const chartBuilder = filteredView(({ sites }) => sites.length > 0, (session, { run, width }) => {
  const { recipe, items, scales, zoom, metric } = builderOf(session).prepare(session);
  const [x, y] = scales;
  const title = recipe.operator === "Fair" ? `${metric.name}, picked fairly` : `${recipe.operator} of ${metric.name.toLowerCase()}`;
  const left = leftMargin(y);
  const height = Math.min(Math.max((y.levels?.length ?? Infinity) * BAR, 160), HEIGHT);
  const box = { x: left, y: 24, width: width - left - 40, height };
  const [marks, outline] = [svg("g"), svg("g")];
  const readout = html("div", { class: "readout controls", role: "status" });
  const buttons = zoomButtons(zoom);
  /** @type {Grid} */
  let grid;
  /** @type {ReturnType<typeof drawGrid>} */
  let drawn;

  /** @param {number} cell */
  const nameOf = (cell) => describeArea(scales, { x: binRange(grid.x, cell % grid.x.count), y: binRange(grid.y, Math.floor(cell / grid.x.count)) });
  /** @param {number} cell */
  function exampleOf(cell) {
    const item = grid.examples[cell];
    return pickText(recipe.subject === "Messages" ? { message: item } : { state: item, time: session.trace.states.start[item] });
  }
  /** @param {number | null} cell */
  function pick(cell) {
    note({ cell });
    outline.replaceChildren(...(cell === null ? [] : [svg("rect", { ...drawn.boxOf(cell), class: "picked" })]));
    if (cell === null) return readout.replaceChildren(html("small", {}, "Click a bar or cell for its value. Drag a box to zoom."));
    const count = grid.counts[cell];
    const value = html("b", {}, showValue(metric, grid.values[cell], "exact"));
    const which = count === 1 ? "it" : recipe.operator === "Fair" ? "the pick" : recipe.operator === "Minimum" ? "the least" : "the largest";
    const reveal = link(`Show ${which} on the timeline`, "timeline", { pick: exampleOf(cell), "find.pick": true });
    readout.replaceChildren(html("output", {}, [`${nameOf(cell)}: `, value, ` (${counted(count, items.noun)})`]), reveal);
  }
  const surface = zoomSurface(box, zoom, {
    onClick: (at) => pick(cellAt(grid, at)),
    describe(at) {
      const cell = cellAt(grid, at);
      return cell === null ? null : { title: nameOf(cell), detail: counted(grid.counts[cell], items.noun), facts: [[title, showValue(metric, grid.values[cell])]] };
    },
    snap: (area) => ({ x: snapped(grid.x, area.x), y: snapped(grid.y, area.y) }),
    upwards: growsUpwards(y),
    only: x.field && y.field ? undefined : x.field ? "x" : "y",
  });
  const plot = chart(title, width, height, [marks, outline, surface]);
  function draw() {
    grid = aggregate(items, binsOf(x, zoom.view.x, Math.round(box.width / BIN)), binsOf(y, zoom.view.y, Math.round(height / BIN)), metric, recipe.operator);
    drawn = drawGrid(grid, title, zoom.view, box);
    marks.replaceChildren(drawn.marks);
    plot.setAttribute("viewBox", `0 0 ${width} ${drawn.bottom}`);
    buttons.forEach(({ update }) => update());
    const [cell] = numbers("cell");
    pick(grid.counts[cell] > 0 ? cell : null);
  }
  draw();
  const listed = tableBehind(run, "Bins", (name) => sheetOf(name, grid.filled.toSorted((one, other) => grid.values[other] - grid.values[one]), {
    Bin: (cell) => [nameOf(cell)],
    [title]: (cell) => [showValue(metric, grid.values[cell], "exact"), grid.values[cell]],
    Items: (cell) => figure(grid.counts[cell], "count"),
  }, (cell) => ({ pick: exampleOf(cell) })));
  function binAgain() {
    note({ cell: null });
    draw();
    listed.update();
  }
  zoom.onChange = binAgain;

  /** @type {Subject[]} */
  const subjects = session.trace.messages.rows > 0 ? ["Functions", "Messages"] : ["Functions"];
  const offered = [null, ...RECIPES.filter(({ subject }) => subjects.includes(subject))];
  const by = scales.flatMap(({ field }) => field?.name.toLowerCase() ?? []).join(" and ");
  const controls = [
    select("Ready charts", offered, (each) => each?.name ?? "Ready charts…", (picked) => changed(recipe, picked ?? {})),
    ...buttons.map(({ element }) => element),
    button("Redraw", binAgain),
  ];
  const body = chartPanel("Chart", items.ids.length ? `${title}, by ${by}` : `The filters leave no ${items.noun}s.`, controls, plot, readout, listed.element);
  plot.before(html("div", { class: "controls choices" }, choices(recipe, items, metric, subjects)));
  return { body, rule: () => [recipe.subject, x.field?.name ?? "", y.field?.name ?? "", ...zoom.view.x, ...zoom.view.y] };
});
