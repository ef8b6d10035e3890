// The stack of filters. Each keeps a part of what the one below it kept.

/** @import { Range } from "viewer/chart/zoom.js" */
/** @import { Model } from "viewer/trace/model.js" */

/**
 * @typedef {object} Filter
 * @property {string} description
 * @property {Range} time States are cut off at its ends.
 * @property {Uint8Array} states 1 for each that is kept.
 * @property {Uint8Array} messages
 */

export class Filters {
  position = 0;

  /** @param {Model} trace */
  constructor(trace) {
    this.trace = trace;
    const [states, messages] = [trace.states, trace.messages].map(({ rows }) => new Uint8Array(rows).fill(1));
    /** @type {Filter[]} Those after `position` were undone. */
    this.stack = [{ description: "No filter", time: trace.time, states, messages }];
  }

  get current() {
    return this.stack[this.position];
  }

  /**
   * Keeps what a timeline shows.
   * @param {string} description
   * @param {Range} time
   * @param {Set<number>} threads
   */
  keepArea(description, [from, to], threads) {
    const { start, end, thread } = this.trace.states;
    const { send, receive } = this.trace.messages;
    const time = this.#within([from, to]);
    /** @param {number} first @param {number} last */
    const isInside = (first, last) =>
      Number(end[last] >= time[0] && start[first] <= time[1] && threads.has(thread[first]) && threads.has(thread[last]));
    const states = this.current.states.map((kept, state) => kept && isInside(state, state));
    const messages = this.current.messages.map((kept, message) => kept && isInside(send[message], receive[message]));
    this.#push({ description, time, states, messages });
  }

  /**
   * Keeps states, and the messages between them.
   * @param {string} description
   * @param {Uint32Array} kept
   * @param {Range} time
   */
  keepStates(description, kept, time) {
    const { send, receive } = this.trace.messages;
    const states = new Uint8Array(this.trace.states.rows);
    for (const state of kept) states[state] = 1;
    const messages = this.current.messages.map((was, message) => was && states[send[message]] && states[receive[message]]);
    this.#push({ description, time: this.#within(time), states, messages });
  }

  /**
   * Keeps messages, and the calls that sent and received them.
   * @param {string} description
   * @param {Uint32Array} kept
   */
  keepMessages(description, kept) {
    const { send, receive, rows } = this.trace.messages;
    const [states, messages] = [new Uint8Array(this.trace.states.rows), new Uint8Array(rows)];
    for (const message of kept) {
      messages[message] = 1;
      for (const state of [send[message], receive[message]]) states[state] = this.current.states[state];
    }
    this.#push({ description, time: this.current.time, states, messages });
  }

  /**
   * @param {Range} time
   * @returns {Range}
   */
  #within([from, to]) {
    const [first, last] = this.current.time;
    const start = Math.max(Math.floor(from), first);
    return [start, Math.max(Math.min(Math.ceil(to), last), start)];
  }

  /** @param {Filter} filter */
  #push(filter) {
    this.position += 1;
    this.stack.splice(this.position, Infinity, filter);
  }
}

/**
 * The positions of the ones.
 * @param {Uint8Array} mask
 */
export function keptOf(mask) {
  const kept = new Uint32Array(mask.length);
  let count = 0;
  for (let at = 0; at < mask.length; at += 1) {
    if (mask[at]) kept[count++] = at;
  }
  return kept.subarray(0, count);
}
