// A trace, unpacked. A state is an MPI call or the application between two; all else refers to it by position.

/** @import { Place, Timeline } from "viewer/trace/types.js" */
import { firstAbove, unpack } from "viewer/columns.js";

/**
 * @typedef {ReturnType<typeof model>} Model
 * @typedef {{state: number, time: number, isBlock?: boolean} | {message: number}} Pick A block is the part of a state that one region fills.
 */

export const APPLICATION = "Application";
export const OUTSIDE = "Outside regions";

/** @param {Timeline} timeline */
export function model(timeline) {
  const [states, waits] = [unpack(timeline.states), unpack(timeline.waits)];
  const thread = new Uint32Array(states.rows);
  timeline.threads.forEach((each, index) => thread.fill(index, ...each.states));
  const wait = new Int32Array(states.rows).fill(-1);
  waits.state.forEach((state, index) => (wait[state] = index));

  const siteTimes = new Float64Array(timeline.sites.length);
  for (let state = 0; state < states.rows; state += 1) {
    if (states.site[state] >= 0) siteTimes[states.site[state]] += states.end[state] - states.start[state];
  }
  const functions = [APPLICATION, ...byTotal(timeline.sites.map(({ name }) => name), siteTimes)];
  const ofSite = timeline.sites.map(({ name }) => functions.indexOf(name));
  const kind = new Uint16Array(states.rows);
  states.site.forEach((site, state) => (kind[state] = site < 0 ? 0 : ofSite[site]));

  return {
    ...timeline,
    /** `function` is a position in `functions`, and `wait` one in `waits`, or -1. */
    states: { ...states, thread, function: kind, wait },
    steps: unpack(timeline.steps),
    messages: unpack(timeline.messages),
    legs: unpack(timeline.legs),
    waits,
    /** The application first, then by time. */
    functions,
    ranks: [...new Set(timeline.threads.map(({ rank }) => rank))],
  };
}

/**
 * The distinct names whose amounts add up to `least`, largest total first.
 * @param {string[]} names
 * @param {ArrayLike<number>} amounts
 * @param {number} least
 */
export function byTotal(names, amounts, least = 0) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  names.forEach((name, at) => totals.set(name, (totals.get(name) ?? 0) + amounts[at]));
  return [...totals].filter(([, total]) => total >= least).sort((one, other) => other[1] - one[1]).map(([name]) => name);
}

/**
 * @param {Model} trace
 * @param {number} state
 */
export function rankOf(trace, state) {
  return trace.threads[trace.states.thread[state]].rank;
}

/**
 * A pick's first and last state, its time, and the innermost region there, or -1.
 * @param {Model} trace
 * @param {Pick} pick
 */
export function extentOf({ states, steps, threads, messages }, pick) {
  const ends = "state" in pick ? [pick.state, pick.state] : [messages.send[pick.message], messages.receive[pick.message]];
  const whole = { ends, from: states.start[ends[0]], to: states.end[ends[1]], region: states.region[ends[0]] };
  if ("message" in pick || states.function[pick.state]) return whole;
  const [first, end] = threads[states.thread[pick.state]].steps;
  const next = firstAbove(steps.start, pick.time, [first, end]);
  const [from, to] = [next > first ? steps.start[next - 1] : 0, next < end ? steps.start[next] : Infinity];
  const block = pick.isBlock && { from: Math.max(from, whole.from), to: Math.min(to, whole.to) };
  return { ...whole, ...block, region: next > first ? steps.region[next - 1] : -1 };
}

/**
 * @param {Model} trace
 * @param {number} region
 */
export function regionName(trace, region) {
  return region < 0 ? OUTSIDE : trace.regions[region].name;
}

/**
 * "ring.rs:12".
 * @param {Model} trace
 * @param {Place} place
 */
export function showPlace(trace, [file, line]) {
  return `${trace.files[file].path.split("/").at(-1)}:${line}`;
}

/**
 * The same for the address, with the whole path.
 * @param {Model} trace
 * @param {Place} place
 */
export function placeText(trace, [file, line]) {
  return `${trace.files[file].path}:${line}`;
}

/** As the address has it. @param {Pick} pick */
export const pickText = (pick) => String("state" in pick ? [pick.state, Math.floor(pick.time), Number(pick.isBlock ?? 0)] : pick.message);
