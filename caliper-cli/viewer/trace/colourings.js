// The ways to colour the timeline.

/** @import { Model } from "viewer/trace/model.js" */
import { firstAbove } from "viewer/columns.js";
import { remembered } from "viewer/remembered.js";
import { APPLICATION, byTotal, OUTSIDE } from "viewer/trace/model.js";

/**
 * @typedef {(from: number, to: number, entry: number, text?: string) => void} Add
 *
 * @typedef {object} Colouring
 * @property {[name: string, colour: string][]} entries
 * @property {(state: number, from: number, to: number, add: Add) => void} split Gives each part of a state its entry.
 */

const KIND_COLOURS = 12;
const GOLDEN_ANGLE = 137.5;
/** @type {Record<string, string>} What says nothing about the program stays in the background. */
const QUIET = { [APPLICATION]: "var(--band)", MPI_Init: "var(--flame-startup)", MPI_Init_thread: "var(--flame-startup)", MPI_Finalize: "var(--startup)" };

/** @param {number} index */
export function kindColour(index) {
  return index < KIND_COLOURS ? `var(--kind-${index})` : `hsl(${Math.round(index * GOLDEN_ANGLE) % 360} 45% ${index % 2 ? 55 : 70}%)`;
}

/** @param {Model} trace */
export function functionColours({ functions }) {
  let next = 0;
  return functions.map((name) => (Object.hasOwn(QUIET, name) ? QUIET[name] : kindColour(next++)));
}

/**
 * @param {Model} trace
 * @returns {Colouring}
 */
function byFunction(trace) {
  const kinds = trace.states.function;
  return {
    entries: functionColours(trace).map((colour, at) => [trace.functions[at], colour]),
    split: (state, from, to, add) => add(from, to, kinds[state]),
  };
}

/**
 * @param {Model} trace
 * @returns {Colouring}
 */
function byRegion({ regions, steps, states, threads, functions }) {
  const times = new Float64Array(regions.length);
  for (const { steps: [first, end] } of threads) {
    for (let step = first; step < end - 1; step += 1) {
      if (steps.region[step] >= 0 && !steps.blocked[step]) times[steps.region[step]] += steps.start[step + 1] - steps.start[step];
    }
  }
  const names = regions.map(({ name }) => name);
  const largest = byTotal(names, times, 1).filter((name) => !functions.includes(name, 1)).slice(0, KIND_COLOURS);
  const [other, mpi, blocked, outside] = [0, 1, 2, 3].map((at) => largest.length + at);
  const entryOf = names.map((name) => (largest.includes(name) ? largest.indexOf(name) : other));
  return {
    entries: [
      ...largest.map((name, at) => /** @type {[string, string]} */ ([name, kindColour(at)])),
      ["Other regions", "var(--band)"],
      ["MPI", "var(--flame-startup)"],
      ["Blocked on other threads", "var(--startup)"],
      [OUTSIDE, "var(--even)"],
    ],
    split(state, from, to, add) {
      if (states.function[state]) return add(from, to, mpi, functions[states.function[state]]);
      const range = threads[states.thread[state]].steps;
      for (let next = firstAbove(steps.start, from, range); from < to; next += 1) {
        const until = next < range[1] ? Math.min(steps.start[next], to) : to;
        const region = next > range[0] ? steps.region[next - 1] : -1;
        if (region < 0) add(from, until, outside);
        else add(from, until, steps.blocked[next - 1] ? blocked : entryOf[region], names[region]);
        from = until;
      }
    },
  };
}

/**
 * @param {Model} trace
 * @returns {Colouring}
 */
function byWaiting({ states, waits, wait_kinds: kinds, functions }) {
  const colours = ["var(--kind-2)", "var(--kind-3)", "var(--kind-0)"];
  return {
    entries: [
      [APPLICATION, QUIET[APPLICATION]],
      ["MPI, not waiting", "var(--startup)"],
      ...kinds.map((kind, at) => /** @type {[string, string]} */ ([`Waiting: ${kind}`, colours[at]])),
    ],
    split(state, from, to, add) {
      if (!states.function[state]) return add(from, to, 0);
      const [wait, name] = [states.wait[state], functions[states.function[state]]];
      const until = wait < 0 ? from : Math.min(Math.max(states.start[state] + waits.length[wait], from), to);
      if (until > from) add(from, until, 2 + waits.kind[wait], name);
      if (to > until) add(until, to, 1, name);
    },
  };
}

export const COLOURINGS = [
  { name: "MPI functions", of: remembered(byFunction) },
  { name: "Regions", of: remembered(byRegion) },
  { name: "Waiting", of: remembered(byWaiting) },
];
