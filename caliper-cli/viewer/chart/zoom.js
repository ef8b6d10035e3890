// The part of a plot that is in view, and the way back.

import { get, note, numbers } from "viewer/address.js";

/**
 * @typedef {[low: number, high: number]} Range
 * @typedef {"x" | "y"} Direction
 * @typedef {Record<Direction, Range>} Area
 */

export class Zoom {
  /** @type {Area[]} */
  #earlier = [];
  /** @type {unknown} */
  #gesture = null;
  /** Set by whoever shows the plot. */
  onChange = () => {};

  /**
   * @param {Area} whole
   * @param {Record<Direction, number>} least The smallest extents in view.
   * @param {string} key Its name in the address.
   * @param {Direction[]} inRows Directions in which only whole rows are shown, so that none is in view as a sliver.
   */
  constructor(whole, least, key, inRows = []) {
    this.key = key;
    this.inRows = inRows;
    this.whole = whole;
    this.least = least;
    this.view = whole;
  }

  /** Goes to the view that the address names. */
  restore() {
    if (get(this.key) === this.#text()) return;
    const [left, right, top, bottom] = numbers(this.key);
    this.view = { x: this.#fit("x", right > left ? [left, right] : this.whole.x), y: this.#fit("y", bottom > top ? [top, bottom] : this.whole.y) };
    this.#earlier = [];
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  get isWhole() {
    return isSame(this.view, this.whole);
  }

  /**
   * @param {Partial<Area>} area Is moved and resized to fit the whole.
   * @param {unknown} gesture Successive changes by one gesture are undone together.
   */
  show(area, gesture = null) {
    const view = { x: this.#fit("x", area.x ?? this.view.x), y: this.#fit("y", area.y ?? this.view.y) };
    if (isSame(view, this.view)) return;
    if (gesture === null || gesture !== this.#gesture) this.#earlier.push(this.view);
    this.#gesture = gesture;
    this.#moveTo(view);
  }

  /**
   * @param {Direction} direction
   * @param {number} extent
   * @param {number} fixed The share of the view that stays in its place.
   * @param {unknown} gesture
   */
  resize(direction, extent, fixed = 0.5, gesture = null) {
    const [low, high] = this.view[direction];
    const size = Math.max(extent, this.least[direction]);
    const start = low + fixed * (high - low - size);
    this.show({ [direction]: [start, start + size] }, gesture);
  }

  undo() {
    this.#gesture = null;
    this.#moveTo(this.#earlier.pop() ?? this.view);
  }

  reset() {
    this.show(this.whole);
  }

  #text() {
    return this.isWhole ? null : String([...this.view.x, ...this.view.y]);
  }

  /** @param {Area} view */
  #moveTo(view) {
    this.view = view;
    note({ [this.key]: this.#text() });
    this.onChange();
  }

  /**
   * @param {Direction} direction
   * @param {Range} range
   * @returns {Range}
   */
  #fit(direction, [low, high]) {
    const [first, last] = this.whole[direction];
    // Eighths are exact in the address.
    const parts = this.inRows.includes(direction) ? 1 : 8;
    const round = (/** @type {number} */ value) => Math.round(value * parts) / parts;
    const size = round(Math.max(high - low, this.least[direction]));
    if (size >= (last - first) * (1 - 1e-12)) return [first, last];
    const start = round(Math.min(Math.max(low - (size - (high - low)) / 2, first), last - size));
    return [start, start + size];
  }
}

/** @param {Range} range */
export function extent([low, high]) {
  return high - low;
}

/**
 * @param {Area} one
 * @param {Area} other
 */
function isSame(one, other) {
  return [0, 1].every((end) => one.x[end] === other.x[end] && one.y[end] === other.y[end]);
}
