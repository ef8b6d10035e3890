// Buttons, sliders and scroll bars of a zoom. Each has an `update`, to call when the zoom changes.

/** @import { Direction, Zoom } from "viewer/chart/zoom.js" */
import { extent } from "viewer/chart/zoom.js";
import { button, slider } from "viewer/controls.js";
import { html } from "viewer/dom.js";

/** @typedef {{element: HTMLElement, update: () => void}} Control */

const SMALLEST_THUMB = 0.04;
/** @type {Record<string, number>} Views that a key moves by. */
const KEYS = { ArrowLeft: -0.1, ArrowUp: -0.1, ArrowRight: 0.1, ArrowDown: 0.1, PageUp: -1, PageDown: 1 };

/**
 * @param {Zoom} zoom
 * @returns {Control[]}
 */
export function zoomButtons(zoom) {
  const [undo, reset] = [button("Undo zoom", () => zoom.undo()), button("Reset zoom", () => zoom.reset())];
  return [
    { element: undo, update: () => (undo.ariaDisabled = String(!zoom.canUndo)) },
    { element: reset, update: () => (reset.ariaDisabled = String(zoom.isWhole)) },
  ];
}

/**
 * From the whole to the least extent, by equal factors.
 * @param {string} name
 * @param {Zoom} zoom
 * @param {Direction} direction
 * @returns {Control}
 */
export function zoomSlider(name, zoom, direction) {
  const whole = extent(zoom.whole[direction]);
  const depth = Math.log(Math.max(whole / zoom.least[direction], 1));
  let gesture = {};
  const { element, input } = slider(name, (percent) => zoom.resize(direction, whole / Math.exp((depth * percent) / 100), 0.5, gesture));
  input.addEventListener("change", () => (gesture = {}));
  input.disabled = depth === 0;
  function update() {
    // Rounding to whole rows would pull the thumb back from each step of an arrow key.
    if (document.activeElement !== input) input.valueAsNumber = (100 * Math.log(whole / extent(zoom.view[direction]))) / depth || 0;
  }
  input.addEventListener("blur", update);
  return { element, update };
}

/**
 * The browser's own would need an element as wide as the zoomed plot, which can be 10^12 pixels.
 * @param {string} name
 * @param {Zoom} zoom
 * @param {Direction} direction
 * @returns {Control}
 */
export function scrollBar(name, zoom, direction) {
  const isLevel = direction === "x";
  const thumb = html("i");
  const orientation = isLevel ? "horizontal" : "vertical";
  const element = html("div", { class: "scroll", role: "scrollbar", tabindex: 0, "aria-label": name, "aria-orientation": orientation }, thumb);
  const [first] = zoom.whole[direction];
  const size = () => extent(zoom.view[direction]);
  const room = () => extent(zoom.whole[direction]) - size();
  const thumbShare = () => Math.max(size() / extent(zoom.whole[direction]), SMALLEST_THUMB);
  /** @param {number} start @param {unknown} gesture */
  const moveTo = (start, gesture) => zoom.show({ [direction]: [start, start + size()] }, gesture);
  /** Where the view starts if the thumb's middle is at the pointer. @param {PointerEvent} event */
  function pointedAt({ clientX, clientY }) {
    const { left, top, width, height } = element.getBoundingClientRect();
    const share = isLevel ? (clientX - left) / width : (clientY - top) / height;
    return first + ((share - thumbShare() / 2) / (1 - thumbShare())) * room();
  }

  element.addEventListener("pointerdown", (down) => {
    if (room() <= 0) return;
    const grip = down.target === thumb ? zoom.view[direction][0] - pointedAt(down) : 0;
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (event) => moveTo(pointedAt(event) + grip, down);
    if (down.target !== thumb) moveTo(pointedAt(down), down);
  });
  element.addEventListener("lostpointercapture", () => (element.onpointermove = null));
  element.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    const step = Math.max(Math.abs(KEYS[event.key]) * size(), zoom.least[direction]);
    moveTo(zoom.view[direction][0] + Math.sign(KEYS[event.key]) * step, element);
  });
  function update() {
    const place = room() > 0 ? (zoom.view[direction][0] - first) / room() : 0;
    element.ariaValueNow = String(Math.round(100 * place));
    element.ariaDisabled = String(room() <= 0);
    thumb.style[isLevel ? "left" : "top"] = `${100 * place * (1 - thumbShare())}%`;
    thumb.style[isLevel ? "width" : "height"] = `${100 * thumbShare()}%`;
  }
  return { element, update };
}
