// Which rows of a table are in sight, and in what order.

/** @import { Cell, Row } from "viewer/table/types.js" */

const collator = new Intl.Collator("en", { numeric: true });

/**
 * Empty cells come last either way.
 * @param {Row[]} rows
 * @param {number} column
 * @param {number} sign 1 for ascending.
 */
export function sorted(rows, column, sign) {
  /** @param {Cell} one @param {Cell} other */
  const compare = ([text, value], [otherText, other]) =>
    Number(!text) - Number(!otherText) || sign * (typeof value === "number" && typeof other === "number" ? value - other : collator.compare(text, otherText));
  return rows.toSorted((one, other) => compare(one.cells[column], other.cells[column]));
}

/**
 * The rows of a tree that no fold hides. A search keeps its matches, their callers and their callees.
 * @param {Row[]} rows In preorder.
 * @param {(at: number, leadsToMatch: boolean) => boolean} isOpen
 * @param {Set<Row> | null} matches
 * @param {boolean} hidesOthers Whether rows go that have nothing to do with a match.
 */
export function unfolded(rows, isOpen, matches, hidesOthers) {
  const depths = rows.map(({ depth }) => depth ?? 0);
  const isCaller = rows.map(() => false);
  for (let at = rows.length - 1, below = 0; at >= 0; at -= 1) {
    isCaller[at] = depths[at] < below;
    if (isCaller[at] || matches?.has(rows[at])) below = depths[at];
  }
  /** @type {Map<Row, {at: number, open: boolean | null}>} `open` is null for a leaf. */
  const visible = new Map();
  for (let at = 0, folded = Infinity, matched = Infinity; at < rows.length; at += 1) {
    if (depths[at] > folded) continue;
    if (depths[at] <= matched) matched = matches?.has(rows[at]) ? depths[at] : Infinity;
    if (hidesOthers && !isCaller[at] && matched === Infinity) {
      folded = depths[at];
      continue;
    }
    const open = depths[at + 1] > depths[at] ? isOpen(at, isCaller[at]) : null;
    visible.set(rows[at], { at, open });
    folded = open ? Infinity : depths[at];
  }
  return visible;
}
