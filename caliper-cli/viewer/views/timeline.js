/** @import { Point } from "viewer/chart/gestures.js" */
/** @import { Box } from "viewer/chart/marks.js" */
/** @import { Scene } from "viewer/trace/scene.js" */
/** @import { Pick } from "viewer/trace/model.js" */
/** @import { Session } from "viewer/trace/session.js" */
import { change, get, note, numbers } from "viewer/address.js";
import { roundStep } from "viewer/chart/axes.js";
import { canvasLayer } from "viewer/chart/canvas.js";
import { zoomSurface } from "viewer/chart/gestures.js";
import { chart, keyList, label } from "viewer/chart/marks.js";
import { showTimes, timeRulers } from "viewer/chart/time-axis.js";
import { scrollBar, zoomButtons, zoomSlider } from "viewer/chart/zoom-controls.js";
import { button, checkbox, select, slider, tick } from "viewer/controls.js";
import { html, keepingFocus, svg } from "viewer/dom.js";
import { counted, span } from "viewer/format.js";
import { panel, tableBehind } from "viewer/panels.js";
import { drawCriticalPath, drawMessages, drawPick, messageAt, messagesInView, readableCount } from "viewer/trace/arrows.js";
import { COLOURINGS } from "viewer/trace/colourings.js";
import { describe, details, stateSheet } from "viewer/trace/details.js";
import { drawLanes, pieceAt } from "viewer/trace/lanes.js";
import { pickText } from "viewer/trace/model.js";
import { scene } from "viewer/trace/scene.js";
import { filteredView } from "viewer/trace/session.js";

/** Pixels, as in the style sheet: the details with their gap, and the scroll bar with its. */
const [DETAILS, SCROLL_BAR] = [290, 14];
const [LEFT, RULER] = [46, 24];
const UNINSTRUMENTED = "Uninstrumented";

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

export const timeline = filteredView(({ threads }) => threads.length > 0, (session, context) => {
  session.restore();
  const { trace, zoom, rows } = session;
  const hasMpi = trace.sites.length > 0;
  const colours = () => COLOURINGS.find(({ name }) => name === get("colour")) ?? COLOURINGS[hasMpi ? 0 : 1];
  const [[showsPath, pathBox], [pans, handBox]] = [checkbox("Critical path", "path"), checkbox("Hand", "hand")];
  const isWide = context.width >= 900;
  const width = context.width - SCROLL_BAR - (isWide ? DETAILS : 0);
  const box = { x: LEFT, y: RULER, width: width - LEFT, height: Math.min(Math.max(rows.length * 40, 160), 475) };
  const axes = svg("g");
  const key = html("div", { class: "below" });
  const aside = html("aside", { "aria-label": "Details" });
  const caption = html("span", { role: "status" });
  const thinning = slider("Messages", (messages) => repaint({ messages }));
  const percentShown = thinning.element.appendChild(html("span", { class: "percent" }));
  let now = scene(session, box);
  /** @type {Uint32Array} */
  let shown = new Uint32Array();

  const layer = canvasLayer(box, (pen) => {
    now = scene(session, box);
    const colouring = colours().of(trace);
    const isUsed = drawLanes(pen, now, colouring);
    const inView = messagesInView(now);
    // Until the reader says how many to show, as many as are readable.
    const [messagePercent] = numbers("messages");
    shown = inView.subarray(0, messagePercent === undefined ? readableCount(now) : Math.ceil((inView.length * messagePercent) / 100));
    drawMessages(pen, now, shown);
    if (showsPath) drawCriticalPath(pen, now);
    if (session.pick) drawPick(pen, now, session.pick);

    const percent = messagePercent ?? (inView.length ? Math.ceil((100 * shown.length) / inView.length) : 100);
    thinning.input.valueAsNumber = percent;
    percentShown.textContent = `${percent}%`;
    const messages = trace.messages.rows ? `; ${shown.length} of ${counted(inView.length, "message")} drawn` : "";
    const [first, last] = [now.firstRow, now.endRow - 1].map((row) => trace.threads[rows[row]].rank);
    caption.textContent = `${showTimes(now.view.x)}, ${span("rank", first, last)}${messages}`;
    axes.replaceChildren(...timeRulers(box, now.view.x), rowLabels(session, now, box));
    key.replaceChildren(keyList([...colouring.entries.filter((_, entry) => isUsed[entry]), [UNINSTRUMENTED, "var(--hatch)"]]));
  });

  /** Quicker than drawing the page again. @param {import("viewer/address.js").Changes} changes */
  function repaint(changes) {
    note(changes);
    layer.paint();
  }
  /** @param {Point} at @returns {Pick | null} */
  function pickAt({ x: time, y: row }) {
    const message = messageAt(now, shown, now.x(time), now.y(row));
    if (message !== null) return { message };
    const piece = pieceAt(now, colours().of(trace), Math.floor(row), time);
    return piece && { ...piece, isBlock: colours().name === "Regions" };
  }
  /** @param {Pick | null} pick */
  function onPick(pick) {
    repaint({ pick: pick && pickText(pick) });
    keepingFocus(() => aside.replaceChildren(...details(session, onPick)));
  }
  const surface = zoomSurface(box, zoom, {
    onClick: (at) => onPick(pickAt(at)),
    describe(at) {
      const pick = pickAt(at);
      return pick ? describe(trace, pick) : { title: UNINSTRUMENTED, detail: "Filtered out, or not recorded", facts: [] };
    },
    pans: () => pans,
    snap: ({ x, y }) => ({ x, y: [Math.floor(y[0] + 1e-6), Math.ceil(y[1] - 1e-6)] }),
  });

  const [bars, sliders, buttons] = [
    [scrollBar("Pan ranks", zoom, "y"), scrollBar("Pan time", zoom, "x")],
    [zoomSlider("Time zoom", zoom, "x"), zoomSlider("Rank zoom", zoom, "y")],
    zoomButtons(zoom),
  ];
  const listed = tableBehind(context.run, "Longest in view", (title) => stateSheet(title, scene(session, box)));
  const updateControls = () => [...bars, ...sliders, ...buttons].forEach(({ update }) => update());
  const plot = html("div", { class: pans ? "plot pans" : "plot" }, [
    chart("Calls and messages over time", width, box.height + 2 * RULER, [layer.element, axes, surface]),
    ...bars.map(({ element }) => element),
    key,
  ]);
  zoom.onChange = () => {
    updateControls();
    listed.update();
    layer.paint();
  };
  updateControls();
  onPick(session.pick);

  const threadBox = tick("Threads", session.showsThreads, (all) => change({ threads: all, zoom: zoom.view.x }));
  const choices = [
    trace.parallel[0] > trace.time[0] && button("Skip start-up", () => zoom.show({ x: trace.parallel })),
    hasMpi && select("Colour", COLOURINGS, ({ name }) => name, ({ name }) => ({ colour: name }), colours(), repaint),
    trace.threads.length > trace.ranks.length && html("label", {}, [threadBox, "Threads"]),
    hasMpi && pathBox,
  ];
  const tools = html("div", { class: "controls" }, [...[...buttons, ...sliders].map(({ element }) => element), handBox, trace.messages.rows > 0 && thinning.element]);
  return {
    body: panel("Timeline", caption, choices, [tools, html("div", { class: isWide ? "timeline wide" : "timeline" }, [plot, aside]), listed.element]),
    rule() {
      // A row stands for all threads of its rank, unless they have rows of their own.
      const { rowOf, firstRow, endRow, view } = now;
      return ["Timeline", "", "", ...view.x.map(Math.round), rowOf.indexOf(firstRow), rowOf.lastIndexOf(endRow - 1)];
    },
  };
});
