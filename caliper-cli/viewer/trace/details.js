// What the timeline says about a call or a message.

/** @import { Tip } from "viewer/tooltip.js" */
/** @import { Model } from "viewer/trace/model.js" */
/** @import { Pick, Session } from "viewer/trace/session.js" */
/** @import { Place } from "viewer/trace/types.js" */
import { showDuration, showTime } from "viewer/chart/time-axis.js";
import { button } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { rankOf, regionAt, regionName, showPlace } from "viewer/trace/model.js";

/**
 * @param {Model} trace
 * @param {number} state
 * @param {number} time
 */
function regionOf(trace, state, time) {
  return trace.states.function[state] ? trace.states.region[state] : regionAt(trace, trace.states.thread[state], time);
}

/**
 * @param {Model} trace
 * @param {Pick} pick
 * @returns {Tip}
 */
export function describe(trace, pick) {
  const { states, messages, waits, functions } = trace;
  if ("message" in pick) {
    const { message } = pick;
    const [send, receive] = [messages.send[message], messages.receive[message]];
    return {
      title: `Message from rank ${rankOf(trace, send)} to rank ${rankOf(trace, receive)}`,
      facts: [
        ["Duration", showDuration(states.end[receive] - states.start[send])],
        ["Sent at", showTime(states.start[send])],
        ["Received at", showTime(states.end[receive])],
        ["Bytes", show(messages.bytes[message], "count")],
        ["Tag", String(messages.tag[message])],
        ["Communicator", trace.communicators[messages.communicator[message]]],
        messages.waited[message] > 0 && ["Waited for", showDuration(messages.waited[message])],
      ],
    };
  }
  const { state, time } = pick;
  const { rank, number, host, leads } = trace.threads[states.thread[state]];
  const wait = states.wait[state];
  return {
    title: `${functions[states.function[state]]} on rank ${rank}${leads ? "" : `, thread ${number}`}`,
    facts: [
      ["Duration", showDuration(states.end[state] - states.start[state])],
      ["Entry", showTime(states.start[state])],
      ["Exit", trace.unreturned.includes(state) ? "did not return before the trace ends" : showTime(states.end[state])],
      ["Region", regionName(trace, regionOf(trace, state, time))],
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
 * @param {Session} session
 * @param {number} state
 * @param {number} time
 */
function callStack(session, state, time) {
  const { trace } = session;
  /** @param {string} name @param {Place | null} place @param {string} remark @param {boolean} library */
  function frame(name, place, remark, library) {
    const entry = button("", () => place && session.openSource(place));
    entry.disabled = !place;
    entry.title = name;
    entry.append(html("span", {}, name), html("small", {}, [place && showPlace(trace, place), remark].filter(Boolean).join("  ·  ")));
    return html("li", { class: library && "library" }, entry);
  }
  const frames = trace.sites[trace.states.site[state]]?.frames.filter(({ name }) => !name.startsWith("caliper::mpi::")) ?? [];
  // Below the program's outermost function there is only the runtime's start-up code.
  const shown = frames.slice(0, frames.findLastIndex(({ library, place }) => !library && place) + 1 || frames.length);
  const entries = shown.map(({ name, place, module, offset, library }) => frame(name || "(no symbol)", place, `${module}+${offset}`, library));
  /** @type {number | null} */
  let region = regionOf(trace, state, time);
  for (; region !== null && region >= 0; region = trace.regions[region].parent) {
    entries.push(frame(trace.regions[region].name, trace.regions[region].place, "region", false));
  }
  const stack = html("details", { open: session.showsStack }, [
    html("summary", {}, "Call stack"),
    entries.length ? html("ol", { class: "frames" }, entries) : html("small", {}, "None was recorded."),
  ]);
  stack.addEventListener("toggle", () => (session.showsStack = stack.open));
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
  const rows = facts.flatMap((fact) => (fact ? [html("dt", {}, fact[0]), html("dd", {}, fact[1])] : []));
  /** @param {string} verb @param {number} state */
  const end = (verb, state) =>
    button(`${verb} by ${trace.functions[trace.states.function[state]]}`, () => onPick({ state, time: trace.states.start[state] }));
  const ends = "message" in pick ? [end("Sent", trace.messages.send[pick.message]), end("Received", trace.messages.receive[pick.message])] : [];
  return [
    html("h3", {}, title),
    html("dl", {}, rows),
    html("div", { class: "controls" }, [...ends, button("Zoom to it", () => session.reveal(pick))]),
    ...("state" in pick ? [callStack(session, pick.state, pick.time)] : []),
  ];
}
