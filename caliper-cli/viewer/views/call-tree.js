/** @import { Run, TreeNode, Unit, View } from "viewer/types.js" */
import { button, panel, search } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { childrenOf } from "viewer/nodes.js";

/** More rows than this would make every click slow. */
const MOST_ROWS = 2000;
const DEEPEST_INDENT = 32;
/** Subtrees below this share start folded. */
const SMALL = 0.01;

/**
 * @typedef {{title: string, value: (node: TreeNode, id: number) => number | null, unit: Unit}} Column
 * @typedef {{sort: Column | null, descending: boolean, query: string, open: boolean[]}} State
 */

/**
 * The numeric columns for which the run has data.
 * @param {Run} run
 * @param {number} total
 */
function columnsOf({ nodes, ranks, columns: recorded }, total) {
  const several = ranks.length > 1;
  /** @type {Column[]} */
  const columns = [
    { title: "Inclusive", value: (node) => node.inclusive, unit: "seconds" },
    { title: "Share", value: (node) => node.inclusive / total || 0, unit: "share" },
    { title: "Own", value: (node) => node.exclusive, unit: "seconds" },
    { title: "Wall", value: (node) => node.wall, unit: "seconds" },
    { title: "Thread use", value: (node) => node.utilisation, unit: "share" },
    { title: "Visits", value: (node) => node.visits, unit: "count" },
    { title: "Min", value: (node) => (several ? node.min : null), unit: "seconds" },
    { title: "Max", value: (node) => (several ? node.max : null), unit: "seconds" },
    { title: "Max/mean", value: (node) => (several ? node.imbalance : null), unit: "factor" },
    ...recorded.filter((column) => !column.is_standard).map(({ name, values, unit }) => (
      /** @type {Column} */ ({ title: name, value: (_, id) => values[id] || null, unit })
    )),
  ];
  return columns.filter(({ value }) => nodes.some((node, id) => value(node, id) !== null));
}

/**
 * The rows in sight, in order. A search shows its matches and their callers, folded or not.
 * @param {TreeNode[]} nodes
 * @param {State} state
 */
function visibleRows(nodes, { sort, descending, query, open }) {
  /** @param {number} a @param {number} b */
  const ascending = (a, b) =>
    sort ? (sort.value(nodes[a], a) ?? 0) - (sort.value(nodes[b], b) ?? 0) : nodes[a].name.localeCompare(nodes[b].name);
  const children = childrenOf(nodes, (a, b) => (descending ? ascending(b, a) : ascending(a, b)));
  const kept = nodes.map((node) => node.name.toLowerCase().includes(query));
  for (let id = nodes.length - 1; id >= 0; id -= 1) {
    const { parent } = nodes[id];
    if (kept[id] && parent !== null) kept[parent] = true;
  }
  const rows = [];
  const pending = children(null).toReversed().map((id) => ({ id, depth: 0 }));
  for (let row = pending.pop(); row; row = pending.pop()) {
    if (!kept[row.id]) continue;
    rows.push({ ...row, folds: !query && children(row.id).length > 0 });
    if (!query && !open[row.id]) continue;
    for (const id of children(row.id).toReversed()) pending.push({ id, depth: row.depth + 1 });
  }
  return rows;
}

/**
 * @param {TreeNode} node
 * @param {number} id
 * @param {Column} column
 */
function numberCell(node, id, { title, value, unit }) {
  const text = (node.estimated && unit === "seconds" ? "~" : "") + show(value(node, id), unit);
  const bar = title === "Share" && { class: `share ${node.activity}`, style: `--share: ${text}` };
  return html("td", bar || {}, text);
}

/** @type {View} */
export const callTree = {
  applies: () => true,
  render({ run }) {
    const { nodes, ranks } = run;
    const total = nodes.reduce((sum, node) => sum + (node.parent === null ? node.inclusive : 0), 0);
    const columns = columnsOf(run, total);
    /** @type {State} */
    const state = { sort: columns[0], descending: true, query: "", open: nodes.map((node) => node.inclusive >= SMALL * total) };
    const table = html("table");

    /** @param {Partial<State>} change @param {string} [focusKey] The button that keeps the keyboard. */
    function update(change, focusKey) {
      Object.assign(state, change);
      const rows = visibleRows(nodes, state);
      const remark = rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${rows.length} rows. Fold or search to see the rest.` : "";
      table.replaceChildren(
        html("caption", {}, rows.length ? remark : "No region has this name."),
        html("thead", {}, html("tr", {}, [null, ...columns].map(headingCell))),
        html("tbody", {}, rows.slice(0, MOST_ROWS).map((row) =>
          html("tr", {}, [nameCell(row), ...columns.map((column) => numberCell(nodes[row.id], row.id, column))]),
        )),
      );
      /** @type {HTMLElement | null} */ (table.querySelector(`[data-key="${CSS.escape(focusKey ?? "")}"]`))?.focus();
    }

    /** @param {Column | null} column */
    function headingCell(column) {
      const title = column?.title ?? "Region";
      const isSorted = column === state.sort;
      const sorter = button(title, () => update({ sort: column, descending: isSorted ? !state.descending : column !== null }, title));
      sorter.dataset.key = title;
      return html("th", { "aria-sort": isSorted && (state.descending ? "descending" : "ascending") }, sorter);
    }

    /** @param {{id: number, depth: number, folds: boolean}} row */
    function nameCell({ id, depth, folds }) {
      const { name, source, hot, entered } = nodes[id];
      const fold = folds
        ? html("button", { class: "fold", "aria-expanded": String(state.open[id]), "aria-label": `Callees of ${name}`, "data-key": id })
        : html("span", { class: "fold" });
      if (folds) fold.addEventListener("click", () => update({ open: state.open.with(id, !state.open[id]) }, String(id)));
      const matches = state.query && name.toLowerCase().includes(state.query);
      return html("td", { title: source, style: `--depth: ${Math.min(depth, DEEPEST_INDENT)}` }, [
        fold,
        html(matches ? "mark" : "span", { class: hot ? "name hot" : "name" }, name),
        entered < ranks.length && html("small", {}, `${entered} of ${ranks.length} ranks`),
      ]);
    }

    update({});
    const controls = [
      search((query) => update({ query })),
      button("Unfold all", () => update({ open: nodes.map(() => true) })),
      button("Hot path", () => update({ open: nodes.map((node) => node.hot) })),
    ];
    const estimates = nodes.some((node) => node.estimated) ? " ~ marks an estimate from sampling." : "";
    return panel("Call tree", `Time, ${run.coverage}. The hot path is bold.${estimates}`, controls, table);
  },
};
