// The address holds the whole view, as in "#timeline?run=a.json&zoom=0,500". Pages are drawn from it.

/** @import { Child } from "viewer/dom.js" */
import { html, keepingFocus } from "viewer/dom.js";

/** @typedef {Record<string, string | number | boolean | number[] | null>} Changes Null stands for the default. */

/** Milliseconds between two writes. Browsers refuse to follow a drag any faster. */
const PAUSE = 100;
/** All else describes one run, and goes when another is chosen. */
const OF_EVERY_RUN = /^(theme|metric|a|b|scaling.*)$/;

let [page, values] = read();
let draw = () => {};
let isPausing = false;

/** @returns {[string, URLSearchParams]} */
function read() {
  const [id, ...query] = location.hash.slice(1).split("?");
  return [id, new URLSearchParams(query.join("?"))];
}

/** @param {Changes} changes */
function changed(changes) {
  const isSameRun = !changes.run || changes.run === (values.get("run") ?? changes.run);
  const next = new URLSearchParams([...values].filter(([key]) => isSameRun || OF_EVERY_RUN.test(key)));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) next.delete(key);
    else next.set(key, String(value));
  }
  return next;
}

function hash(id = page, query = values) {
  return `#${id}${query.size ? "?" : ""}${String(query).replace(/%(2C|2F|3A|3B)/g, decodeURIComponent)}`;
}

function write() {
  if (isPausing || location.hash === hash()) return;
  history.replaceState(null, "", hash());
  isPausing = true;
  setTimeout(() => {
    isPausing = false;
    write();
  }, PAUSE);
}

export const openPage = () => page;
export const redraw = () => keepingFocus(draw);
/** @param {string} key */
export const get = (key) => values.get(key);
/** @param {string} key */
export const numbers = (key) => (get(key)?.match(/[^,]+/g) ?? []).map(Number).filter(Number.isFinite);

/**
 * Records a change that the caller has drawn.
 * @param {Changes} changes
 */
export function note(changes) {
  values = changed(changes);
  write();
}

/** @param {Changes} changes */
export function change(changes) {
  note(changes);
  redraw();
}

/**
 * Unlike a control, a link adds a step for the browser's Back.
 * @param {Child | Child[]} label
 * @param {string} id The page.
 * @param {Changes} changes
 */
export function link(label, id, changes = {}) {
  const anchor = html("a", { href: `#${id}` }, label);
  // The rest of the view may change between drawing the link and copying it.
  for (const type of ["pointerenter", "focus"]) anchor.addEventListener(type, () => (anchor.href = hash(id, changed(changes))));
  anchor.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.replaceState(null, "", hash());
    [page, values] = [id, changed(changes)];
    history.pushState(null, "", hash());
    redraw();
    scrollTo(0, 0);
    document.querySelector(".destination")?.scrollIntoView({ block: "center" });
  });
  return anchor;
}

/** @param {() => void} drawPage */
export function follow(drawPage) {
  draw = drawPage;
  addEventListener("popstate", () => {
    [page, values] = read();
    redraw();
  });
  draw();
}
