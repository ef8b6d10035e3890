// Walks the call tree.

import { joinPath } from "viewer/names.js";
import { remembered } from "viewer/remembered.js";

/** @typedef {{name: string, parent: number | null}} TreeNode */

/** Each node's call path, as in CSV and JSON. */
export const pathsOf = remembered((/** @type {TreeNode[]} */ nodes) => {
  /** @type {string[]} */
  const paths = [];
  for (const { name, parent } of nodes) paths.push((parent === null ? "" : `${paths[parent]}/`) + joinPath([name]));
  return paths;
});

/** The nodes by call path, and by name alone. */
export const byPath = remembered((/** @type {TreeNode[]} */ nodes) =>
  new Map([nodes.map(({ name }) => joinPath([name])), pathsOf(nodes)].flatMap((keys) => keys.map((key, id) => [key, id]))));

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
 * @param {TreeNode[]} nodes
 * @param {number} id
 */
export const namesOf = (nodes, id) => lineage(nodes, id).map((at) => nodes[at].name);

/**
 * The nearest callers, for a tooltip.
 * @param {TreeNode[]} nodes
 * @param {number} id
 */
export function callers(nodes, id) {
  const NEAREST = 4;
  const names = namesOf(nodes, id).slice(0, -1);
  return (names.length > NEAREST ? ["…", ...names.slice(-NEAREST)] : names).join(" › ");
}
