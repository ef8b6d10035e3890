/** @import { Point } from "viewer/chart/gestures.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Scene } from "viewer/trace/scene.js" */
/** @import { Pick, Session } from "viewer/trace/session.js" */
import { roundStep } from "viewer/chart/axes.js";
import { canvasLayer } from "viewer/chart/canvas.js";
import { zoomSurface } from "viewer/chart/gestures.js";
import { chart, label } from "viewer/chart/marks.js";
import { showTimes, timeRulers } from "viewer/chart/time-axis.js";
import { scrollBar, zoomButtons, zoomSlider } from "viewer/chart/zoom-controls.js";
import { button, checkbox, panel, select, slider } from "viewer/controls.js";
import { html, svg } from "viewer/dom.js";
import { counted, show, span } from "viewer/format.js";
import { drawCriticalPath, drawMessages, drawPick, messageAt, messagesInView, readableCount } from "viewer/trace/arrows.js";
import { COLOURINGS } from "viewer/trace/colourings.js";
import { describe, details } from "viewer/trace/details.js";
import { drawLanes, stateAt } from "viewer/trace/lanes.js";
import { scene } from "viewer/trace/scene.js";
import { filteredView, remembered } from "viewer/trace/session.js";

/** Pixels, as in the style sheet: the details with their gap, and the scroll bar with its. */
const [DETAILS, SCROLL_BAR] = [290, 14];
const [LEFT, RULER] = [46, 24];
const UNINSTRUMENTED = "Uninstrumented";

const settingsOf = remembered((/** @type {Session} */ { trace }) => ({
  colouring: COLOURINGS[trace.sites.length > 0 ? 0 : 1],
  pans: false,
  showsPath: false,
  /** @type {number | null} Null keeps as many as are readable. */
  messagePercent: null,
}));

/**
 * @param {Session} session
 * @param {Scene} now
 * @param {Box} box
 */
function rowLabels({ showsThreads }, { trace, rows, firstRow, endRow, rowHeight, y }, box) {
  const step = Math.max(roundStep(14 / rowHeight, 1), 1);
  const marks = [label(box.x - 8, box.y - 13, "Rank", "end", "faint")];
  for (let row = Math.ceil(firstRow / step) * step; row < endRow; row += step) {
    const { rank, number } = trace.threads[rows[row]];
    const middle = y(row + 0.5);
    if (middle >= 0 && middle <= box.height) marks.push(label(box.x - 8, box.y + middle, showsThreads ? `${rank}.${number}` : String(rank), "end"));
  }
  return svg("g", { role: "group", "aria-label": "Rows" }, marks);
}

/** @param {[name: string, colour: string]} entry */
function keyEntry([name, colour]) {
  return html("li", {}, [html("i", { style: `background: ${colour}` }), name]);
}

/** @param {Scene} now */
function describeView({ trace, rows, firstRow, endRow, view }) {
  const [first, last] = [firstRow, endRow - 1].map((row) => trace.threads[rows[row]].rank);
  return `${showTimes(view.x)}, ${span("rank", first, last)}`;
}

export const timeline = filteredView(({ threads }) => threads.length > 0, (session, context, redraw) => {
  const { trace, zoom, rows } = session;
  const settings = settingsOf(session);
  const isWide = context.width >= 900;
  const width = context.width - SCROLL_BAR - (isWide ? DETAILS : 0);
  const box = { x: LEFT, y: RULER, width: width - LEFT, height: Math.min(Math.max(rows.length * 40, 160), 475) };
  const axes = svg("g");
  const key = html("ul", { class: "key", "aria-label": "Legend" });
  const aside = html("aside", { "aria-label": "Details" });
  const caption = html("span", { role: "status" });
  const thinning = slider("Messages", (percent) => { settings.messagePercent = percent; layer.paint(); });
  const percentShown = thinning.element.appendChild(html("span", { class: "percent" }));
  let now = scene(session, box);
  /** @type {Uint32Array} */
  let shown = new Uint32Array();

  const layer = canvasLayer(box, (pen) => {
    now = scene(session, box);
    const colouring = settings.colouring.of(trace);
    const isUsed = drawLanes(pen, now, colouring);
    const inView = messagesInView(now);
    const { messagePercent } = settings;
    shown = inView.subarray(0, messagePercent === null ? readableCount(now) : Math.ceil((inView.length * messagePercent) / 100));
    drawMessages(pen, now, shown);
    if (settings.showsPath) drawCriticalPath(pen, now);
    if (session.pick) drawPick(pen, now, session.pick);

    const percent = messagePercent ?? (inView.length ? Math.ceil((100 * shown.length) / inView.length) : 100);
    thinning.input.valueAsNumber = percent;
    percentShown.textContent = `${percent}%`;
    const messages = trace.messages.rows ? `; ${show(shown.length, "count")} of ${counted(inView.length, "message")} drawn` : "";
    caption.textContent = describeView(now) + messages;
    axes.replaceChildren(...timeRulers(box, now.view.x), rowLabels(session, now, box));
    key.replaceChildren(...colouring.entries.filter((_, entry) => isUsed[entry]).map(keyEntry), keyEntry([UNINSTRUMENTED, "var(--hatch)"]));
  });

  /** @param {Point} at @returns {Pick | null} */
  function pickAt({ x: time, y: row }) {
    const message = messageAt(now, shown, now.x(time), now.y(row));
    if (message !== null) return { message };
    const state = stateAt(now, Math.floor(row), time);
    return state === null ? null : { state, time };
  }
  /** @param {Pick | null} pick */
  function onPick(pick) {
    session.pick = pick;
    aside.replaceChildren(...details(session, onPick));
    layer.paint();
  }
  const surface = zoomSurface(box, zoom, {
    onClick: (at) => onPick(pickAt(at)),
    describe(at) {
      const pick = pickAt(at);
      return pick ? describe(trace, pick) : { title: UNINSTRUMENTED, detail: "Filtered out, or not recorded", facts: [] };
    },
    pans: () => settings.pans,
    snap: ({ x, y }) => ({ x, y: [Math.floor(y[0] + 1e-6), Math.ceil(y[1] - 1e-6)] }),
  });

  const [bars, sliders, buttons] = [
    [scrollBar("Pan ranks", zoom, "y"), scrollBar("Pan time", zoom, "x")],
    [zoomSlider("Time zoom", zoom, "x"), zoomSlider("Rank zoom", zoom, "y")],
    zoomButtons(zoom),
  ];
  const updateControls = () => [...bars, ...sliders, ...buttons].forEach(({ update }) => update());
  const plot = html("div", { class: "plot" }, [
    chart("Calls and messages over time", width, box.height + 2 * RULER, [layer.element, axes, surface]),
    ...bars.map(({ element }) => element),
    key,
  ]);
  plot.classList.toggle("pans", settings.pans);
  zoom.onChange = () => {
    if (!plot.isConnected) return;
    updateControls();
    layer.paint();
  };
  updateControls();
  onPick(session.pick);

  const hasMpi = trace.sites.length > 0;
  const choices = [
    trace.parallel[0] > trace.time[0] && button("Skip start-up", () => zoom.show({ x: trace.parallel })),
    hasMpi && select("Colour", COLOURINGS, ({ name }) => name, (picked) => { settings.colouring = picked; layer.paint(); }, settings.colouring),
    trace.threads.length > trace.ranks.length && checkbox("Threads", session.showsThreads, (all) => { session.showThreads(all); redraw(); }),
    hasMpi && checkbox("Critical path", settings.showsPath, (shows) => { settings.showsPath = shows; layer.paint(); }),
  ];
  const tools = html("div", { class: "controls" }, [
    ...[...buttons, ...sliders].map(({ element }) => element),
    checkbox("Hand", settings.pans, (pans) => { settings.pans = pans; plot.classList.toggle("pans", pans); }),
    trace.messages.rows > 0 && thinning.element,
  ]);
  return {
    body: panel("Timeline", caption, choices, [tools, html("div", { class: isWide ? "timeline wide" : "timeline" }, [plot, aside])]),
    filter() {
      const inView = rows.slice(now.firstRow, now.endRow);
      const ranks = new Set(inView.map((thread) => trace.threads[thread].rank));
      const ofRanks = [...trace.threads.keys()].filter((thread) => ranks.has(trace.threads[thread].rank));
      session.filters.keepArea(`Timeline: ${describeView(now)}`, now.view.x, new Set(session.showsThreads ? inView : ofRanks));
    },
  };
});
