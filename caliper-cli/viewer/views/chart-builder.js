/** @import { Point } from "viewer/chart/gestures.js" */
/** @import { Area, Range } from "viewer/chart/zoom.js" */
/** @import { Grid, Scale } from "viewer/trace/binning.js" */
/** @import { Field, Items, Subject } from "viewer/trace/fields.js" */
/** @import { Filter } from "viewer/trace/filters.js" */
/** @import { Recipe } from "viewer/trace/recipes.js" */
/** @import { Session } from "viewer/trace/session.js" */
import { zoomSurface } from "viewer/chart/gestures.js";
import { chart } from "viewer/chart/marks.js";
import { saveSvg } from "viewer/chart/save.js";
import { zoomButtons } from "viewer/chart/zoom-controls.js";
import { Zoom } from "viewer/chart/zoom.js";
import { button, panel, select } from "viewer/controls.js";
import { html, svg } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { aggregate, binsOf, itemsWithin, operatorsFor, scaleOf } from "viewer/trace/binning.js";
import { itemsOf, showValue } from "viewer/trace/fields.js";
import { binRange, describeRange, drawGrid, growsUpwards, leftMargin } from "viewer/trace/plot.js";
import { RECIPES, SHAPES } from "viewer/trace/recipes.js";
import { filteredView, remembered } from "viewer/trace/session.js";

/** Pixels. */
const [BIN, HEIGHT, BAR] = [10, 400, 36];

/** What is charted. The items and the zoom last until something that they depend on changes. */
class Builder {
  /** @type {Recipe} */
  recipe = RECIPES[0];
  /** @type {{filter: Filter, subject: Subject, items: Items} | undefined} */
  #data;
  /** @type {{items: Items, scales: Scale[], zoom: Zoom} | undefined} */
  #axes;

  /** @param {Session} session */
  prepare({ trace, filters: { current: filter } }) {
    const { subject, shape, x, y, metric } = this.recipe;
    if (this.#data?.filter !== filter || this.#data.subject !== subject) this.#data = { filter, subject, items: itemsOf(trace, filter, subject) };
    const { items } = this.#data;
    /** @param {string} name */
    const field = (name) => /** @type {Field} */ (items.fields.find((each) => each.name === name));
    const fields = [shape === "Y histogram" ? null : field(x), shape === "X histogram" ? null : field(y)];
    const known = this.#axes?.items === items ? this.#axes.scales : [];
    const scales = fields.map((each) => known.find((scale) => scale.field === each) ?? scaleOf(items, each));
    if (!this.#axes || scales.some((scale, at) => scale !== known[at])) {
      this.#axes = { items, scales, zoom: new Zoom({ x: scales[0].whole, y: scales[1].whole }, { x: 1, y: 1 }) };
    }
    return { ...this.#axes, metric: field(metric) };
  }
}

const builderOf = remembered(() => new Builder());

/**
 * @param {Recipe} recipe
 * @param {Items} items
 * @param {Field} metric
 * @param {Subject[]} subjects
 * @param {(change: Partial<Recipe>) => void} change
 */
function choices(recipe, { fields }, metric, subjects, change) {
  /**
   * @template {string} Choice
   * @param {string} name
   * @param {readonly Choice[]} options
   * @param {Choice} chosen
   * @param {(picked: Choice) => Partial<Recipe>} effect
   */
  const choice = (name, options, chosen, effect) =>
    html("label", {}, [html("small", {}, name), select(name, options, String, (picked) => change(effect(picked)), chosen)]);
  const axes = fields.filter(({ kind }) => kind !== "one").map(({ name }) => name);
  /** @param {string} name */
  const isLabel = (name) => fields.some((field) => field.name === name && field.kind === "label");
  return [
    choice("Data", subjects, recipe.subject, (subject) => RECIPES.find((each) => each.subject === subject) ?? {}),
    choice("Chart", SHAPES, recipe.shape, (shape) => ({ shape })),
    recipe.shape !== "Y histogram" && choice("X axis", axes, recipe.x, (x) => ({ x })),
    recipe.shape !== "X histogram" && choice("Y axis", axes, recipe.y, (y) => ({ y })),
    choice("Metric", fields.map(({ name }) => name), recipe.metric, (name) => ({ metric: name, operator: isLabel(name) ? "Fair" : recipe.operator })),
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
 * @param {Scale[]} scales
 * @param {Area} area
 */
function describeArea([x, y], area) {
  return [describeRange(x, area.x), describeRange(y, area.y)].filter(Boolean).join(", ");
}

/**
 * A box takes in every listed value that it touches.
 * @param {Scale} scale
 * @param {Range} range
 * @returns {Range}
 */
function snapped({ levels }, [from, to]) {
  return levels ? [Math.floor(from + 1e-6), Math.ceil(to - 1e-6)] : [from, to];
}

export const chartBuilder = filteredView(({ sites }) => sites.length > 0, (session, { width }, redraw) => {
  const builder = builderOf(session);
  const { recipe } = builder;
  const { items, scales, zoom, metric } = builder.prepare(session);
  const [x, y] = scales;
  const title = recipe.operator === "Fair" ? `${metric.name}, picked fairly` : `${recipe.operator} of ${metric.name.toLowerCase()}`;
  const left = leftMargin(y);
  const height = Math.min(Math.max((y.levels?.length ?? Infinity) * BAR, 160), HEIGHT);
  const box = { x: left, y: 10, width: width - left - 40, height };
  const [marks, outline] = [svg("g"), svg("g")];
  const readout = html("div", { class: "readout controls", role: "status" });
  const buttons = zoomButtons(zoom);
  /** @type {Grid} */
  let grid;
  /** @type {ReturnType<typeof drawGrid>} */
  let drawn;

  /** @param {number} cell */
  const nameOf = (cell) => describeArea(scales, { x: binRange(grid.x, cell % grid.x.count), y: binRange(grid.y, Math.floor(cell / grid.x.count)) });
  /** @param {number | null} cell */
  function pick(cell) {
    outline.replaceChildren(...(cell === null ? [] : [svg("rect", { ...drawn.boxOf(cell), class: "picked" })]));
    if (cell === null) return readout.replaceChildren(html("small", {}, "Click a bar or cell for its value. Drag a box to zoom."));
    const [example, count] = [grid.examples[cell], grid.counts[cell]];
    const reveal = () => session.reveal(recipe.subject === "Messages" ? { message: example } : { state: example, time: session.trace.states.start[example] });
    const value = html("b", {}, showValue(metric, grid.values[cell], "exact"));
    const which = count === 1 ? "it" : recipe.operator === "Fair" ? "the pick" : recipe.operator === "Minimum" ? "the least" : "the largest";
    readout.replaceChildren(html("output", {}, [`${nameOf(cell)}: `, value, ` (${counted(count, items.noun)})`]), button(`Show ${which} on the timeline`, reveal));
  }
  const surface = zoomSurface(box, zoom, {
    onClick: (at) => pick(cellAt(grid, at)),
    describe(at) {
      const cell = cellAt(grid, at);
      return cell === null ? null : { title: nameOf(cell), detail: counted(grid.counts[cell], items.noun), facts: [[title, showValue(metric, grid.values[cell])]] };
    },
    snap: (area) => ({ x: snapped(x, area.x), y: snapped(y, area.y) }),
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
    pick(null);
  }
  zoom.onChange = draw;
  draw();

  /** @type {Subject[]} */
  const subjects = session.trace.messages.rows > 0 ? ["Functions", "Messages"] : ["Functions"];
  /** @param {Partial<Recipe>} changes */
  function change(changes) {
    builder.recipe = { ...recipe, ...changes };
    redraw();
  }
  const offered = [null, ...RECIPES.filter(({ subject }) => subjects.includes(subject))];
  const by = scales.flatMap(({ field }) => field?.name.toLowerCase() ?? []).join(" and ");
  return {
    body: panel(
      "Chart",
      items.ids.length ? `${title}, by ${by}` : `The filters leave no ${items.noun}s.`,
      [
        select("Ready charts", offered, (each) => each?.name ?? "Ready charts…", (picked) => change(picked ?? {})),
        ...buttons.map(({ element }) => element),
        button("Redraw", draw),
        button("Save SVG", () => saveSvg(plot, "Chart")),
      ],
      [html("div", { class: "controls choices" }, choices(recipe, items, metric, subjects, change)), plot, readout],
    ),
    filter() {
      const { view } = zoom;
      const [kept, description] = [itemsWithin(items, scales, view), `${recipe.subject}: ${describeArea(scales, view)}`];
      const time = x.field?.kind === "range" ? view.x : y.field?.kind === "range" ? view.y : session.trace.time;
      if (recipe.subject === "Messages") session.filters.keepMessages(description, kept);
      else session.filters.keepStates(description, kept, time);
    },
  };
});
