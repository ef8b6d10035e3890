// What the pages of one trace share.

/** @import { Child } from "viewer/dom.js" */
/** @import { Pick } from "viewer/trace/model.js" */
/** @import { Timeline } from "viewer/trace/types.js" */
/** @import { Context, View } from "viewer/types.js" */
import { change, get, note, numbers } from "viewer/address.js";
import { Zoom } from "viewer/chart/zoom.js";
import { button, select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { remembered } from "viewer/remembered.js";
import { atPosition, Filters } from "viewer/trace/filters.js";
import { find } from "viewer/trace/find.js";
import { extentOf, model, pickText } from "viewer/trace/model.js";

/**
 * @typedef {object} Page
 * @property {Child} body
 * @property {() => (string | number)[]} [rule] That of a filter which keeps what is in view.
 */

/** Nanoseconds across the timeline at the deepest zoom. */
const SHORTEST_VIEW = 20;
/** Rows on either side of what a link leads to. */
const NEIGHBOURS = 16;

export class Session {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    const trace = model(timeline);
    this.trace = trace;
    this.filters = new Filters(trace);
    const isOnWorker = (/** @type {number} */ state) => !trace.threads[trace.states.thread[state]].leads;
    /** Whether one row for each rank would hide what matters. */
    this.needsThreads = trace.sites.length === 0 || trace.messages.send.some(isOnWorker) || trace.messages.receive.some(isOnWorker);
    /** The thread in each row of the timeline. */
    this.rows = this.#rows();
    this.zoom = this.#wholeZoom();
  }

  get showsThreads() {
    return this.rows.length > this.trace.ranks.length;
  }

  /** @returns {Pick | null} */
  get pick() {
    const [item, time, isBlock] = numbers("pick");
    if (time === undefined) return item in this.trace.messages.send ? { message: item } : null;
    return item in this.trace.states.start ? { state: item, time, isBlock: isBlock === 1 } : null;
  }

  /** Reads the timeline's view from the address, and goes where a link has asked to. */
  restore() {
    this.#restoreZoom();
    if (get("find") !== null) {
      const ranks = numbers("find.ranks");
      const threads = [...this.trace.threads.keys()].filter((thread) => ranks.length === 0 || ranks.includes(this.trace.threads[thread].rank));
      const found = find(this.trace, threads);
      note({ ...atPosition(0), pick: found && pickText(found.pick), colour: found?.colour ?? get("colour") });
      this.filters.restore();
      const row = this.rows.findIndex((thread) => threads.includes(thread));
      if (found) this.#reveal(found.pick, found.time);
      else this.zoom.show({ x: this.zoom.whole.x, y: row < 0 || ranks.length === 0 ? this.zoom.whole.y : [row, row + 1] });
    }
    if (get("find.pick") && this.pick) this.#reveal(this.pick);
    note(Object.fromEntries(["", ".pick", ".call", ".line", ".ranks", ".time"].map((part) => [`find${part}`, null])));
  }

  #restoreZoom() {
    if (this.#rows().length !== this.rows.length) {
      this.rows = this.#rows();
      this.zoom = this.#wholeZoom();
    }
    this.zoom.onChange = () => {};
    this.zoom.restore();
  }

  /**
   * @param {Pick} pick
   * @param {[number, number]} [time] What to show, if more than the pick.
   */
  #reveal(pick, time) {
    const [{ states }, { ends, ...own }] = [this.trace, extentOf(this.trace, pick)];
    if (!ends.every((state) => this.rows.includes(states.thread[state]))) note({ threads: true });
    this.#restoreZoom();
    const [from, to] = time ?? [own.from, own.to];
    const [rows, margin] = [ends.map((state) => this.rows.indexOf(states.thread[state])), (to - from) / 2];
    this.zoom.show({ x: [from - margin, to + margin], y: [Math.min(...rows) - NEIGHBOURS, Math.max(...rows) + 1 + NEIGHBOURS] });
  }

  #rows() {
    const all = get("threads") === null ? this.needsThreads : get("threads") === "true";
    return this.trace.threads.flatMap(({ leads }, thread) => (all || leads ? [thread] : []));
  }

  #wholeZoom() {
    const [from, to] = this.trace.time;
    return new Zoom({ x: [from, Math.max(to, from + 1)], y: [0, this.rows.length] }, { x: SHORTEST_VIEW, y: 1 }, "zoom", ["y"]);
  }
}

const sessionOf = remembered((/** @type {Timeline} */ timeline) => new Session(timeline));

/**
 * @param {Session} session
 * @param {Page} page
 */
function filterBar({ filters, trace }, { rule }) {
  const { stack, position, current } = filters;
  /** @param {string} label @param {number} to */
  const jump = (label, to) => Object.assign(button(label, () => change(atPosition(to))), { ariaDisabled: String(!(to in stack)) });
  /** @param {number} at */
  const describe = (at) => (at > 0 ? `${at}. ` : "") + stack[at].description + (at > position ? " (undone)" : "");
  let [calls, messages] = [0, 0];
  for (let state = 0; state < current.states.length; state += 1) calls += trace.states.function[state] && current.states[state];
  for (let message = 0; message < current.messages.length; message += 1) messages += current.messages[message];
  return html("div", { class: "filters controls", role: "toolbar", "aria-label": "Filters" }, [
    rule && button("Filter to view", () => filters.add(rule())),
    jump("Undo filter", position - 1),
    jump("Redo filter", position + 1),
    select("Filter history", [...stack.keys()], describe, atPosition, position),
    html("output", { class: position > 0 && "attention" }, `${counted(calls, "call")}, ${counted(messages, "message")}`),
  ]);
}

/**
 * A view below the filter bar.
 * @param {(timeline: Timeline) => boolean} applies
 * @param {(session: Session, context: Context) => Page} render
 * @returns {View}
 */
export function filteredView(applies, render) {
  return {
    applies: ({ run }) => run.timeline !== null && applies(run.timeline),
    render(context) {
      const session = sessionOf(/** @type {Timeline} */ (context.run.timeline));
      session.filters.restore();
      const page = render(session, context);
      return [filterBar(session, page), page.body];
    },
  };
}
