// A canvas for plots with too many marks for SVG. Unlike SVG, it must be drawn again for a new theme.

/** @import { Box } from "viewer/chart/marks.js" */
import { html, svg } from "viewer/dom.js";

/** @type {Map<string, string>} */
const resolved = new Map();
/** @type {WeakMap<Element, () => void>} */
const painters = new WeakMap();

function repaintAll() {
  resolved.clear();
  document.querySelectorAll("canvas").forEach((canvas) => painters.get(canvas)?.());
}
new MutationObserver(repaintAll).observe(document.documentElement, { attributeFilter: ["data-theme"] });
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaintAll);

/** From a CSS colour, which may use variables, to one for a canvas. @param {string} colour */
export function resolve(colour) {
  if (!resolved.has(colour)) {
    const probe = document.body.appendChild(html("i", { style: `color: ${colour}`, hidden: true }));
    resolved.set(colour, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(colour) ?? colour;
}

/**
 * @param {Box} box Where it goes in an SVG chart.
 * @param {(pen: CanvasRenderingContext2D) => void} draw Gets a clear canvas, with 0, 0 at the corner of `box`.
 */
export function canvasLayer(box, draw) {
  const [width, height] = [box.width, box.height].map((side) => Math.round(side * devicePixelRatio));
  const canvas = html("canvas", { width, height, style: "display: block; width: 100%; height: 100%" });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  function paint() {
    pen.reset();
    pen.scale(width / box.width, height / box.height);
    pen.font = font;
    draw(pen);
  }
  painters.set(canvas, paint);
  return { element: svg("foreignObject", box, canvas), paint };
}

/**
 * Colours as the pixels of an image hold them.
 * @param {string[]} colours
 */
export function pixelsOf(colours) {
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(colours.length, 1).getContext("2d", { willReadFrequently: true }));
  colours.forEach((colour, at) => {
    pen.fillStyle = resolve(colour);
    pen.fillRect(at, 0, 1, 1);
  });
  return new Uint32Array(pen.getImageData(0, 0, colours.length, 1).data.buffer);
}

/**
 * Stretches `pixels`, which has lines of `columns`, over `box`.
 * @param {CanvasRenderingContext2D} pen
 * @param {Uint32Array<ArrayBuffer>} pixels
 * @param {number} columns
 * @param {Box} box
 */
export function drawPixels(pen, pixels, columns, box) {
  const image = new ImageData(new Uint8ClampedArray(pixels.buffer), columns);
  const sheet = new OffscreenCanvas(image.width, image.height);
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(sheet, box.x, box.y, box.width, box.height);
}
