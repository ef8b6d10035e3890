// Walks the call tree.

/** @import { TreeNode } from "viewer/types.js" */

/**
 * The children of each node; the roots are under null.
 * @param {TreeNode[]} nodes
 * @param {(a: number, b: number) => number} compare
 * @returns {(parent: number | null) => number[]}
 */
export function childrenOf(nodes, compare) {
  /** @type {number[][]} */
  const lists = Array.from({ length: nodes.length + 1 }, () => []);
  for (const id of [...nodes.keys()].sort(compare)) lists[nodes[id].parent ?? nodes.length].push(id);
  return (parent) => lists[parent ?? nodes.length];
}

/**
 * From the root down to `id`.
 * @param {TreeNode[]} nodes
 * @param {number | null} id
 */
export function lineage(nodes, id) {
  const ids = [];
  for (let at = id; at !== null; at = nodes[at].parent) ids.push(at);
  return ids.reverse();
}

/**
 * The nearest callers, for a tooltip.
 * @param {TreeNode[]} nodes
 * @param {number} id
 */
export function callers(nodes, id) {
  const NEAREST = 4;
  const names = lineage(nodes, nodes[id].parent).map((at) => nodes[at].name);
  return (names.length > NEAREST ? ["…", ...names.slice(-NEAREST)] : names).join(" › ");
}
