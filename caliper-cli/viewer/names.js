// Names that fit their room, and still differ from one another.

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;

/** @param {string} text */
export const textWidth = (text) => ruler.measureText(text).width;

/** @param {string} path As in CSV and JSON. */
export const splitPath = (path) => (path.match(/(\\.|[^/])+/g) ?? []).map((name) => name.replace(/\\([\\/])/g, "$1"));

/** @param {string[]} names */
export const joinPath = (names) => names.map((name) => name.replace(/[\\/]/g, "\\$&")).join("/");

/**
 * Keeps both ends of a name, and what lies around the characters at `marks`.
 * @param {string} name
 * @param {number} width
 * @param {number[]} marks
 */
function cut(name, width, marks) {
  if (textWidth(name) <= width) return name;
  const characters = [...name];
  const size = Math.max(Math.floor((characters.length * width) / textWidth(name) / (marks.length + 2)) - 2, 3);
  const starts = [0, characters.length - size, ...marks.map((mark) => mark - (size >> 2))];
  const isKept = (/** @type {number} */ at) => starts.some((start) => at >= start && at < start + size);
  return characters.map((character, at) => (isKept(at) ? character : isKept(at - 1) ? "…" : "")).join("");
}

/**
 * Cuts names to about `width` pixels, where they agree with those that they would be taken for.
 * @param {string[]} names
 * @param {number} width
 */
export function shortened(names, width) {
  const MOST_MARKS = 6;
  /** @type {Map<string, string>} */
  const short = new Map();
  /** @param {string[]} group @param {number[]} marks */
  function shorten(group, marks) {
    for (const [text, alike] of Map.groupBy(group, (name) => cut(name, width, marks))) {
      alike.forEach((name) => short.set(name, text));
      if (alike.length === 1 || marks.length === MOST_MARKS) continue;
      const spelt = alike.map((name) => [...name]);
      shorten(alike, [...marks, [...spelt[0], ""].findIndex((character, at) => spelt.some((other) => other[at] !== character))]);
    }
  }
  shorten([...new Set(names)], []);
  return names.map((name) => short.get(name) ?? name);
}

/** @param {string} name @param {number} width */
export const fit = (name, width) => cut(name, width, []);

/**
 * The last name of each call path, with just the callers that tell it from its namesakes.
 * @param {string[][]} paths
 */
export function toldApart(paths) {
  const namesakes = Map.groupBy(paths, (path) => path.at(-1));
  return paths.map((path) => {
    const callers = [];
    for (let up = 2, rivals = namesakes.get(path.at(-1)) ?? []; rivals.length > 1 && up <= path.length; up += 1) {
      const alike = rivals.filter((other) => other.at(-up) === path.at(-up));
      if (alike.length < rivals.length) callers.unshift(path.at(-up));
      rivals = alike;
    }
    return (path.at(-1) ?? "") + (callers.length ? ` (in ${callers.join(" › ")})` : "");
  });
}
