// Saves a chart as an SVG file that stands without the page's style sheet.

import { html } from "viewer/dom.js";

const PROPERTIES = [
  "fill", "fill-opacity", "opacity", "stroke", "stroke-width", "stroke-dasharray",
  "font-family", "font-size", "font-weight",
];

/**
 * Drawing programs know rgb(), but not the color() that a mix computes to.
 * @param {string} value
 */
function portable(value) {
  const channels = /^color\(srgb (\S+) (\S+) (\S+)\)$/.exec(value)?.slice(1);
  if (channels) return `rgb(${channels.map((channel) => Math.round(Number(channel) * 255)).join(", ")})`;
  return value === "rgba(0, 0, 0, 0)" ? "none" : value;
}

/**
 * @param {SVGSVGElement} chart
 * @param {string} title
 */
export function saveSvg(chart, title) {
  const copy = /** @type {SVGSVGElement} */ (chart.cloneNode(true));
  const copies = copy.querySelectorAll("*");
  chart.querySelectorAll("*").forEach((original, at) => {
    const style = getComputedStyle(original);
    const declarations = PROPERTIES.map((name) => `${name}:${portable(style.getPropertyValue(name))}`);
    copies[at].setAttribute("style", declarations.join(";"));
  });
  copy.style.background = getComputedStyle(chart).backgroundColor;
  const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" }));
  html("a", { href, download: `${title.toLowerCase().replaceAll(" ", "-")}.svg` }).click();
  URL.revokeObjectURL(href);
}
