// The stack of filters. Each keeps a part of what the one below it kept. The address has their rules.

/** @import { Range } from "viewer/chart/zoom.js" */
/** @import { Model } from "viewer/trace/model.js" */
import { change, get, numbers } from "viewer/address.js";
import { showTimes } from "viewer/chart/time-axis.js";
import { span } from "viewer/format.js";
import { itemsWithin, scaleOf } from "viewer/trace/binning.js";
import { itemsOf } from "viewer/trace/fields.js";
import { describeArea } from "viewer/trace/plot.js";

/**
 * @typedef {object} Filter
 * @property {string} rule "Timeline,,,FROM,TO,FIRST THREAD,LAST THREAD", or a chart's data, its two fields and its view.
 * @property {string} description
 * @property {Range} time States are cut off at its ends.
 * @property {Uint8Array} states 1 for each that is kept.
 * @property {Uint8Array} messages
 * @property {Record<"sends" | "receives" | "sent" | "received", Float64Array>} traffic What counts of each state's messages.
 */

/**
 * @param {Filter} below
 * @param {Range} time
 * @returns {Range}
 */
function within({ time: [first, last] }, [from, to]) {
  const start = Math.max(Math.floor(from), first);
  return [start, Math.max(Math.min(Math.ceil(to), last), start)];
}

/**
 * Keeps what a timeline shows.
 * @param {Model} trace
 * @param {Filter} below
 * @param {Range} range
 * @param {Range} threads The first and the last.
 */
function keepArea(trace, below, range, [top, bottom]) {
  const [{ start, end, thread }, { send, receive }, time] = [trace.states, trace.messages, within(below, range)];
  const isShown = (/** @type {number} */ state) => thread[state] >= top && thread[state] <= bottom;
  /** @param {number} first @param {number} last */
  const isInside = (first, last) => Number(end[last] >= time[0] && start[first] <= time[1] && isShown(first) && isShown(last));
  return {
    description: `Timeline: ${showTimes(range)}, ${span("rank", trace.threads[top]?.rank, trace.threads[bottom]?.rank)}`,
    time,
    states: below.states.map((kept, state) => kept && isInside(state, state)),
    messages: below.messages.map((kept, message) => kept && isInside(send[message], receive[message])),
  };
}

/**
 * Keeps states, and the messages between them.
 * @param {Model} trace
 * @param {Filter} below
 * @param {Uint32Array} kept
 */
function keepStates({ states: { rows }, messages: { send, receive } }, below, kept) {
  const states = new Uint8Array(rows);
  for (const state of kept) states[state] = 1;
  return { states, messages: below.messages.map((was, message) => was && states[send[message]] && states[receive[message]]) };
}

/**
 * Keeps messages, and the calls that sent and received them. One call may complete others too, which no longer count.
 * @param {Model} trace
 * @param {Filter} below
 * @param {Uint32Array} kept
 */
function keepMessages({ states: { rows }, messages: { send, receive, bytes } }, below, kept) {
  const [states, messages] = [new Uint8Array(rows), new Uint8Array(send.length)];
  const [sends, receives, sent, received] = Array.from({ length: 4 }, () => new Float64Array(rows));
  for (const message of kept) {
    messages[message] = 1;
    for (const state of [send[message], receive[message]]) states[state] = below.states[state];
    sends[send[message]] += 1;
    sent[send[message]] += bytes[message];
    receives[receive[message]] += 1;
    received[receive[message]] += bytes[message];
  }
  return { states, messages, traffic: { sends, receives, sent, received } };
}

/**
 * @param {Model} trace
 * @param {Filter} below
 * @param {string} rule
 * @returns {Filter}
 */
function apply(trace, below, rule) {
  const [subject, xName, yName, ...ends] = rule.split(",");
  const [left = 0, right = 0, top = 0, bottom = 0] = ends.map((end) => Number(end) || 0);
  /** @type {Record<"x" | "y", Range>} */
  const view = { x: [left, right], y: [top, bottom] };
  if (subject !== "Functions" && subject !== "Messages") return { ...below, rule, ...keepArea(trace, below, view.x, view.y) };
  const items = itemsOf(trace, below, subject);
  const scales = [xName, yName].map((name) => scaleOf(items, items.fields.find((field) => field.name === name) ?? null));
  const [kept, description] = [itemsWithin(items, scales, view), `${subject}: ${describeArea(scales, view)}`];
  if (subject === "Messages") return { ...below, rule, description, ...keepMessages(trace, below, kept) };
  const time = [view.x, view.y].find((_, at) => scales[at].field?.kind === "range") ?? below.time;
  return { ...below, rule, description, time: within(below, time), ...keepStates(trace, below, kept) };
}

export class Filters {
  position = 0;

  /** @param {Model} trace */
  constructor(trace) {
    this.trace = trace;
    const [states, messages] = [trace.states, trace.messages].map(({ rows }) => new Uint8Array(rows).fill(1));
    /** @type {Filter[]} Those after `position` were undone. */
    this.stack = [{ rule: "", description: "No filter", time: trace.time, states, messages, traffic: trace.states }];
  }

  get current() {
    return this.stack[this.position];
  }

  /** Applies the rules of the address that are not on the stack yet. */
  restore() {
    const rules = get("filters")?.split(";") ?? [];
    rules.forEach((rule, at) => {
      if (this.stack[at + 1]?.rule !== rule) this.stack.splice(at + 1, Infinity, apply(this.trace, this.stack[at], rule));
    });
    this.stack.length = rules.length + 1;
    const [position] = numbers("filter");
    this.position = position in this.stack ? position : rules.length;
  }

  /** @param {(string | number)[]} rule */
  add(rule) {
    const kept = this.stack.slice(1, this.position + 1).map((filter) => filter.rule);
    change({ ...atPosition(null), filters: [...kept, rule].join(";") });
  }
}

/**
 * Another filter gives a chart other axes, so its zoom goes.
 * @param {number | null} position Null is the top of the stack.
 */
export const atPosition = (position) => ({ filter: position, "chart.zoom": null, cell: null });
