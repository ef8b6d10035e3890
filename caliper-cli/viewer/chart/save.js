// Saves a chart as an SVG file that stands without the page's style sheet.

import { chart, label, rect } from "viewer/chart/marks.js";
import { html, svg } from "viewer/dom.js";
import { slug } from "viewer/format.js";
import { fit } from "viewer/names.js";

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
 * In the light theme, as on paper, under lines that say what it shows.
 * @param {SVGSVGElement} original
 * @param {string} title
 * @param {string} caption
 */
export function saveSvg(original, title, caption) {
  const [MARGIN, LINE] = [12, 17];
  const { width, height } = original.viewBox.baseVal;
  const wrapped = caption.match(new RegExp(`\\S.{0,${Math.floor(width / 7)}}(?= |$)|\\S+`, "g")) ?? [];
  const lines = [fit(`${title}: ${document.title}`, 0.9 * width), ...wrapped];
  const top = MARGIN + (lines.length + 1) * LINE;
  const whole = { x: 0, y: 0, width: width + 2 * MARGIN, height: top + height + MARGIN };
  const copy = chart(title, whole.width, whole.height, [
    rect(whole, "var(--panel)"),
    ...lines.map((line, at) => label(MARGIN, MARGIN + (at + 0.5) * LINE, line, "start", at ? "faint" : "strong")),
    svg("g", { transform: `translate(${MARGIN} ${top})` }, [...original.children].map((mark) => mark.cloneNode(true))),
  ]);
  copy.style.colorScheme = "light";
  document.body.append(copy);
  const styles = [...copy.querySelectorAll("*")].map((mark) => {
    const style = getComputedStyle(mark);
    return { mark, declarations: PROPERTIES.map((name) => `${name}:${portable(style.getPropertyValue(name))}`) };
  });
  copy.remove();
  for (const { mark, declarations } of styles) mark.setAttribute("style", declarations.join(";"));
  const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" }));
  html("a", { href, download: `${slug(title)}.svg` }).click();
  URL.revokeObjectURL(href);
}
