// What the timeline says about a call or a message.

/** @import { Tip } from "viewer/tooltip.js" */
/** @import { Model, Pick } from "viewer/trace/model.js" */
/** @import { Scene } from "viewer/trace/scene.js" */
/** @import { Session } from "viewer/trace/session.js" */
/** @import { Place } from "viewer/trace/types.js" */
import { change, get, link, note } from "viewer/address.js";
import { showDuration, showTime } from "viewer/chart/time-axis.js";
import { button } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { factList } from "viewer/tooltip.js";
import { extentOf, pickText, placeText, rankOf, regionName, showPlace } from "viewer/trace/model.js";

const MOST_LISTED = 1000;

/**
 * @param {Model} trace
 * @param {Pick} pick
 * @returns {Tip}
 */
export function describe(trace, pick) {
  const { states, messages, waits, functions } = trace;
  const { ends: [send, receive], from, to, region } = extentOf(trace, pick);
  if ("message" in pick) {
    const { message } = pick;
    return {
      title: `Message from rank ${rankOf(trace, send)} to rank ${rankOf(trace, receive)}`,
      facts: [
        ["Duration", showDuration(to - from)],
        ["Sent at", showTime(from)],
        ["Received at", showTime(to)],
        ["Bytes", show(messages.bytes[message], "count")],
        ["Tag", String(messages.tag[message])],
        ["Communicator", trace.communicators[messages.communicator[message]]],
        messages.waited[message] > 0 && ["Waited for", showDuration(messages.waited[message])],
      ],
    };
  }
  const { state, isBlock } = pick;
  const name = isBlock && !states.function[state] ? regionName(trace, region) : functions[states.function[state]];
  const { rank, number, host, leads } = trace.threads[states.thread[state]];
  const wait = states.wait[state];
  return {
    title: `${name} on rank ${rank}${leads ? "" : `, thread ${number}`}`,
    facts: [
      ["Duration", showDuration(to - from)],
      ["Entry", showTime(from)],
      ["Exit", trace.unreturned.includes(state) ? "did not return before the trace ends" : showTime(to)],
      ["Region", regionName(trace, region)],
      states.sent[state] > 0 && ["Bytes sent", show(states.sent[state], "count")],
      states.received[state] > 0 && ["Bytes received", show(states.received[state], "count")],
      wait >= 0 && ["Waited", `${showDuration(waits.length[wait])} for rank ${waits.lateRank[wait]}`],
      wait >= 0 && ["Kind of wait", trace.wait_kinds[waits.kind[wait]]],
      wait >= 0 && ["Cause", `${regionName(trace, waits.causeRegion[wait])} on rank\u00a0${waits.causeRank[wait]}`],
      host !== "" && ["Host", host],
    ],
  };
}

/**
 * The native frames of a call, and the regions around it. Innermost first.
 * @param {Model} trace
 * @param {number} state
 * @param {number} time
 */
function callStack(trace, state, time) {
  /** @param {string} name @param {Place | null} place @param {string} remark @param {boolean} library */
  function frame(name, place, remark, library) {
    const label = [html("span", {}, name), html("small", {}, [place && showPlace(trace, place), remark].filter(Boolean).join("  ·  "))];
    return html("li", { class: library && "library", title: name }, place ? link(label, "source", { line: placeText(trace, place) }) : html("div", {}, label));
  }
  const frames = trace.sites[trace.states.site[state]]?.frames ?? [];
  // Below the program's outermost function there is only the runtime's start-up code.
  const shown = frames.slice(0, frames.findLastIndex(({ library, place }) => !library && place) + 1 || frames.length);
  const entries = shown.map(({ name, place, module, offset, library }) => frame(name || "(no symbol)", place, `${module}+${offset}`, library));
  /** @type {number | null} */
  let region = extentOf(trace, { state, time }).region;
  for (; region !== null && region >= 0; region = trace.regions[region].parent) {
    entries.push(frame(trace.regions[region].name, trace.regions[region].place, "region", false));
  }
  const stack = html("details", { open: get("stack") !== null }, [
    html("summary", {}, "Call stack"),
    entries.length ? html("ol", { class: "frames" }, entries) : html("small", {}, "None was recorded."),
  ]);
  stack.addEventListener("toggle", () => stack.isConnected && note({ stack: stack.open || null }));
  return stack;
}

/**
 * @param {Session} session
 * @param {(pick: Pick) => void} onPick
 */
export function details(session, onPick) {
  const { trace, pick } = session;
  if (!pick) return [html("h3", {}, "Details"), html("small", {}, "Click a call or a message.")];
  const { title, facts } = describe(trace, pick);
  /** @param {string} verb @param {number} state */
  const end = (verb, state) =>
    button(`${verb} by ${trace.functions[trace.states.function[state]]}`, () => onPick({ state, time: trace.states.start[state] }));
  const ends = "message" in pick ? extentOf(trace, pick).ends.map((state, at) => end(at ? "Received" : "Sent", state)) : [];
  return [
    html("h3", {}, title),
    factList(facts),
    html("div", { class: "controls" }, [...ends, button("Zoom to it", () => change({ "find.pick": true }))]),
    ...("state" in pick ? [callStack(trace, pick.state, pick.time)] : []),
  ];
}

/**
 * The longest calls in view, and stretches between calls.
 * @param {string} name
 * @param {Scene} scene
 */
export function stateSheet(name, { trace, filter, view, rows, firstRow, endRow }) {
  const { start, end, function: kind } = trace.states;
  const found = [];
  for (const [first, last] of rows.slice(firstRow, endRow).map((thread) => trace.threads[thread].states)) {
    for (let state = first; state < last; state += 1) {
      if (filter.states[state] && end[state] > view.x[0] && start[state] < view.x[1]) found.push(state);
    }
  }
  const longest = found.sort((one, other) => end[other] - start[other] - end[one] + start[one]).slice(0, MOST_LISTED);
  const sheet = sheetOf(name, longest, {
    Function: (state) => [trace.functions[kind[state]]],
    Rank: (state) => figure(rankOf(trace, state), "count"),
    Entry: (state) => [showTime(start[state]), start[state]],
    Duration: (state) => figure((end[state] - start[state]) / 1e9, "seconds"),
  }, (state) => ({ pick: pickText({ state, time: start[state] }) }));
  return { ...sheet, all: found.length };
}
