// Finds on the timeline what a row or a finding is about.

/** @import { Model, Pick } from "viewer/trace/model.js" */
import { get, numbers } from "viewer/address.js";
import { firstAbove } from "viewer/columns.js";
import { byPath, lineage } from "viewer/nodes.js";
import { placeText } from "viewer/trace/model.js";

/** @typedef {{pick: Pick, colour: string, time?: [number, number]}} Found */

/**
 * Of the calls of a function from a region, the one that waited longest.
 * @param {Model} trace
 * @param {number[]} threads
 * @param {number} region
 * @returns {Found | null}
 */
function longestWait(trace, threads, region) {
  const [{ states, waits }, name, line] = [trace, get("find.call"), get("find.line")];
  const isSought = trace.sites.map((site) => site.name === name && (!line || site.frames.some(({ place }) => place && placeText(trace, place) === line)));
  let [found, most] = [-1, -1];
  for (const [first, end] of threads.map((thread) => trace.threads[thread].states)) {
    for (let state = first; state < end; state += 1) {
      const waited = waits.length[states.wait[state]] ?? 0;
      if (isSought[states.site[state]] && states.region[state] === region && waited > most) [found, most] = [state, waited];
    }
  }
  return found < 0 ? null : { pick: { state: found, time: states.start[found] }, colour: "Waiting" };
}

/**
 * The longest visit of a region, with its longest block picked.
 * @param {Model} trace
 * @param {number[]} threads
 * @param {number} region
 * @returns {Found | null}
 */
function longestVisit({ regions, steps, states, threads: all }, threads, region) {
  const isWithin = regions.map((_, id) => lineage(regions, id).includes(region));
  const [from = -Infinity, to = Infinity] = numbers("find.time").map((seconds) => seconds * 1e9);
  const length = (/** @type {number} */ first, end = first + 1) => Math.min(steps.start[end], to) - Math.max(steps.start[first], from);
  let best = null;
  for (const thread of threads) {
    const [first, end] = all[thread].steps;
    for (let step = first, start = first, block = first; step < end - 1; step += 1) {
      if (!isWithin[steps.region[step]]) start = block = step + 1;
      else if (length(step) > length(block)) block = step;
      if (start <= step && length(start, step + 1) > (best?.length ?? 0)) best = { thread, start, end: step + 1, block, length: length(start, step + 1) };
    }
  }
  if (!best) return null;
  const time = (steps.start[best.block] + steps.start[best.block + 1]) / 2;
  const state = Math.min(firstAbove(states.end, time, all[best.thread].states), states.rows - 1);
  return { pick: { state, time, isBlock: true }, colour: "Regions", time: [steps.start[best.start], steps.start[best.end]] };
}

/**
 * @param {Model} trace
 * @param {number[]} threads Those to search.
 */
export function find(trace, threads) {
  const region = byPath(trace.regions).get(get("find") ?? "") ?? -1;
  return (get("find.call") ? longestWait(trace, threads, region) : null) ?? longestVisit(trace, threads, region);
}
