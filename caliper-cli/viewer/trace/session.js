// What the pages of one trace share, and keep while the reader is on another.

/** @import { Context, View } from "viewer/types.js" */
/** @import { Place, Timeline } from "viewer/trace/types.js" */
import { Zoom } from "viewer/chart/zoom.js";
import { button, select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted } from "viewer/format.js";
import { Filters } from "viewer/trace/filters.js";
import { model } from "viewer/trace/model.js";

/**
 * @typedef {{state: number, time: number} | {message: number}} Pick
 *
 * @typedef {object} Page
 * @property {HTMLElement} body
 * @property {() => void} [filter] Adds a filter that keeps what is in view.
 */

/** Nanoseconds across the timeline at the deepest zoom. */
const SHORTEST_VIEW = 20;

export class Session {
  /** @type {Pick | null} */
  pick = null;
  /** @type {Place | null} The line that the source view marks. */
  place = null;
  showsStack = false;

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.trace = model(timeline);
    this.filters = new Filters(this.trace);
    /** The thread in each row of the timeline. */
    this.rows = this.#rows(this.trace.sites.length === 0);
    this.zoom = this.#wholeZoom();
  }

  get showsThreads() {
    return this.rows.length > this.trace.ranks.length;
  }

  /** @param {boolean} all Every thread, or one for each rank. */
  showThreads(all) {
    const { x } = this.zoom.view;
    this.rows = this.#rows(all);
    this.zoom = this.#wholeZoom();
    this.zoom.show({ x });
  }

  /**
   * Opens the timeline around a call or message.
   * @param {Pick} pick
   */
  reveal(pick) {
    const { states, messages } = this.trace;
    const ends = "state" in pick ? [pick.state, pick.state] : [messages.send[pick.message], messages.receive[pick.message]];
    if (!ends.every((state) => this.rows.includes(states.thread[state]))) this.showThreads(true);
    const [from, to] = [states.start[ends[0]], states.end[ends[1]]];
    const rows = ends.map((state) => this.rows.indexOf(states.thread[state]));
    const [margin, neighbours] = [(to - from) / 4, 16];
    this.pick = pick;
    this.zoom.show({ x: [from - margin, to + margin], y: [Math.min(...rows) - neighbours, Math.max(...rows) + 1 + neighbours] });
    location.hash = "timeline";
  }

  /** @param {Place} place */
  openSource(place) {
    this.place = place;
    location.hash = "source";
  }

  /** @param {boolean} all */
  #rows(all) {
    return this.trace.threads.flatMap(({ leads }, thread) => (all || leads ? [thread] : []));
  }

  #wholeZoom() {
    const [from, to] = this.trace.time;
    return new Zoom({ x: [from, Math.max(to, from + 1)], y: [0, this.rows.length] }, { x: SHORTEST_VIEW, y: 1 });
  }
}

/**
 * Makes a value for each key when it is first asked for.
 * @template {WeakKey} Key
 * @template Value
 * @param {(key: Key) => Value} make
 * @returns {(key: Key) => Value}
 */
export function remembered(make) {
  const known = new WeakMap();
  return (key) => (known.has(key) ? known : known.set(key, make(key))).get(key);
}

const sessionOf = remembered((/** @type {Timeline} */ timeline) => new Session(timeline));

/**
 * @param {Session} session
 * @param {Page} page
 * @param {() => void} redraw
 */
function filterBar({ filters, trace }, { filter }, redraw) {
  const { stack, position, current } = filters;
  /** @param {number} to */
  function jump(to) {
    filters.position = to;
    redraw();
  }
  const [undo, redo] = [button("Undo filter", () => jump(position - 1)), button("Redo filter", () => jump(position + 1))];
  undo.disabled = position === 0;
  redo.disabled = position === stack.length - 1;
  /** @param {number} at */
  const describe = (at) => (at > 0 ? `${at}. ` : "") + stack[at].description + (at > position ? " (undone)" : "");
  let [calls, messages] = [0, 0];
  for (let state = 0; state < current.states.length; state += 1) calls += trace.states.function[state] && current.states[state];
  for (let message = 0; message < current.messages.length; message += 1) messages += current.messages[message];
  return html("div", { class: "filters controls", role: "toolbar", "aria-label": "Filters" }, [
    filter && button("Filter to view", () => { filter(); redraw(); }),
    undo,
    redo,
    select("Filter history", [...stack.keys()], describe, jump, position),
    html("output", { class: position > 0 && "attention" }, `${counted(calls, "call")}, ${counted(messages, "message")}`),
  ]);
}

/**
 * A view below the filter bar. It is rendered again whenever the filters change.
 * @param {(timeline: Timeline) => boolean} applies
 * @param {(session: Session, context: Context, redraw: () => void) => Page} render
 * @returns {View}
 */
export function filteredView(applies, render) {
  return {
    applies: ({ run }) => run.timeline !== null && applies(run.timeline),
    render(context) {
      const session = sessionOf(/** @type {Timeline} */ (context.run.timeline));
      const view = html("div", { class: "stack" });
      function redraw() {
        const focused = document.activeElement?.ariaLabel;
        const page = render(session, context, redraw);
        view.replaceChildren(filterBar(session, page, redraw), page.body);
        [...view.querySelectorAll("select")].find(({ ariaLabel }) => ariaLabel === focused)?.focus();
      }
      redraw();
      return view;
    },
  };
}
