// What a chart can say about functions and messages.

/** @import { Filter } from "viewer/trace/filters.js" */
/** @import { Model } from "viewer/trace/model.js" */
import { showDuration, showTime } from "viewer/chart/time-axis.js";
import { show, showTick } from "viewer/format.js";
import { toldApart } from "viewer/names.js";
import { namesOf } from "viewer/nodes.js";
import { remembered } from "viewer/remembered.js";
import { functionColours } from "viewer/trace/colourings.js";
import { OUTSIDE, rankOf } from "viewer/trace/model.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {"range" | "time" | "duration" | "bytes" | "one" | "label"} kind Labels cannot be added up.
 * @property {(item: number) => number} of Of a range, its length.
 * @property {(value: number) => string} [text] Of a label.
 * @property {number[]} [levels] The labels to show even if no item has them.
 * @property {string[]} [colours] By value.
 *
 * @typedef {object} Items
 * @property {string} noun
 * @property {Uint32Array} ids The states or messages that the filters keep.
 * @property {Field[]} fields
 * @property {(field: Field) => Float64Array} column In the order of `ids`.
 * @property {Field} start
 * @property {Field} end
 *
 * @typedef {"Functions" | "Messages"} Subject
 */

export const COUNT = "1 (count)";

const regionLabels = remembered((/** @type {Model} */ { regions }) => toldApart(regions.map((_, id) => namesOf(regions, id))));

/**
 * The positions of the ones.
 * @param {Uint8Array} mask
 */
function keptOf(mask) {
  const kept = new Uint32Array(mask.length);
  let count = 0;
  for (let at = 0; at < mask.length; at += 1) {
    if (mask[at]) kept[count++] = at;
  }
  return kept.subarray(0, count);
}

/**
 * @param {Model} trace
 * @param {string} name
 * @param {(item: number) => number} stateOf
 * @returns {Field}
 */
function rankField(trace, name, stateOf) {
  return { name, kind: "label", of: (item) => rankOf(trace, stateOf(item)), text: String, levels: trace.ranks };
}

/**
 * @param {Model} trace
 * @param {string} name
 * @param {(item: number) => number} stateOf
 * @returns {Field}
 */
function functionField(trace, name, stateOf) {
  const of = (/** @type {number} */ item) => trace.states.function[stateOf(item)];
  return { name, kind: "label", of, text: (value) => trace.functions[value], colours: functionColours(trace) };
}

/**
 * @param {Model} trace
 * @param {Filter} filter
 * @returns {Field[]} The start and the end first.
 */
function stateFields(trace, { time: [from, to], traffic }) {
  const { states, waits } = trace;
  /** @param {number} state */
  function waited(state) {
    const length = states.wait[state] < 0 ? 0 : waits.length[states.wait[state]];
    return Math.max(Math.min(states.start[state] + length, to) - Math.max(states.start[state], from), 0);
  }
  return [
    { name: "Entry time", kind: "time", of: (state) => Math.max(states.start[state], from) },
    { name: "Exit time", kind: "time", of: (state) => Math.min(states.end[state], to) },
    rankField(trace, "Process", (state) => state),
    functionField(trace, "Function", (state) => state),
    { name: "Bytes sent", kind: "bytes", of: (state) => traffic.sent[state] },
    { name: "Bytes received", kind: "bytes", of: (state) => traffic.received[state] },
    { name: "Waiting", kind: "duration", of: waited },
    {
      name: "Calling region",
      kind: "label",
      of: (state) => (states.function[state] ? states.region[state] : -2),
      text: (region) => (region === -2 ? "(Application)" : regionLabels(trace)[region] ?? OUTSIDE),
    },
  ];
}

/**
 * @param {Model} trace
 * @returns {Field[]} The start and the end first.
 */
function messageFields(trace) {
  const { states, messages } = trace;
  const [send, receive] = [messages.send, messages.receive].map((ends) => (/** @type {number} */ message) => ends[message]);
  return [
    { name: "Send time", kind: "time", of: (message) => states.start[send(message)] },
    { name: "Receive time", kind: "time", of: (message) => states.end[receive(message)] },
    rankField(trace, "Sender", send),
    rankField(trace, "Receiver", receive),
    { name: "Communicator", kind: "label", of: (message) => messages.communicator[message], text: (value) => trace.communicators[value] },
    { name: "Tag", kind: "label", of: (message) => messages.tag[message], text: String },
    functionField(trace, "Send function", send),
    functionField(trace, "Receive function", receive),
    { name: "Bytes", kind: "bytes", of: (message) => messages.bytes[message] },
    { name: "Waiting", kind: "duration", of: (message) => messages.waited[message] },
  ];
}

/**
 * @param {Model} trace
 * @param {Filter} filter
 * @param {Subject} subject
 * @returns {Items}
 */
export function itemsOf(trace, filter, subject) {
  const isMessages = subject === "Messages";
  const ids = keptOf(isMessages ? filter.messages : filter.states);
  const [start, end, ...others] = isMessages ? messageFields(trace) : stateFields(trace, filter);
  const [startOf, endOf] = [start.of, end.of];
  /** @type {Field["of"]} */
  const length = (item) => endOf(item) - startOf(item);
  /** @type {Map<Field["of"], Float64Array>} */
  const columns = new Map();
  /** @param {Field} field */
  function column({ of }) {
    const known = columns.get(of);
    if (known) return known;
    const values = new Float64Array(ids.length);
    for (let at = 0; at < ids.length; at += 1) values[at] = of(ids[at]);
    columns.set(of, values);
    return values;
  }
  /** @type {Field[]} */
  const fields = [
    { name: "Time range", kind: "range", of: length },
    start,
    end,
    { name: "Duration", kind: "duration", of: length },
    ...others,
    { name: COUNT, kind: "one", of: () => 1 },
  ];
  return { noun: isMessages ? "message" : "interval", ids, fields, column, start, end };
}

/**
 * @param {Field} field
 * @param {number} value
 * @param {"rounded" | "exact" | "tick"} style
 */
export function showValue({ kind, text }, value, style = "rounded") {
  if (text) return text(value);
  if (kind === "one") return show(value, "count");
  if (style === "tick") return kind === "bytes" ? showTick(value, "bytes") : showTick(value / 1e9, "seconds");
  if (kind === "bytes") return style === "exact" ? `${show(value, "count")} B` : show(value, "bytes");
  return style === "exact" ? showTime(value) : showDuration(value);
}
