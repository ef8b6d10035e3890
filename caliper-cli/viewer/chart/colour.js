// Colour scales, mixed by the browser from the theme's variables.

/** @import { Box } from "viewer/chart/marks.js" */
import { label, rect } from "viewer/chart/marks.js";
import { svg } from "viewer/dom.js";

const SERIES_COLOURS = 7;

/**
 * @param {string[]} stops Names of CSS variables, evenly spaced.
 * @returns {(share: number) => string} The colour for a share from 0 to 1.
 */
function ramp(stops) {
  return (share) => {
    const place = Math.min(Math.max(share || 0, 0), 1) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    const upper = Math.round((place - below) * 100);
    return `color-mix(in srgb, var(--${stops[below + 1]}) ${upper}%, var(--${stops[below]}))`;
  };
}

export const sequential = ramp(["heat-0", "heat-1", "heat-2", "heat-3", "heat-4"]);
export const diverging = ramp(["less", "even", "more"]);
export const flame = ramp(["flame-0", "flame-1"]);

/** @param {number} index */
export function seriesColour(index) {
  return `var(--series-${index % SERIES_COLOURS})`;
}

/**
 * A horizontal key to a scale, with labels spread evenly below it.
 * @param {Box} box
 * @param {(share: number) => string} colour
 * @param {string[]} labels
 */
export function colourBar({ x, y, width, height }, colour, labels) {
  const STEPS = 48;
  const steps = Array.from({ length: STEPS }, (_, step) =>
    rect({ x: x + (width * step) / STEPS, y, width: width / STEPS, height }, colour(step / (STEPS - 1))),
  );
  const last = labels.length - 1;
  const texts = labels.map((text, at) =>
    label(x + (width * at) / last, y + height + 11, text, at === 0 ? "start" : at === last ? "end" : "middle", "faint"),
  );
  return svg("g", { class: "key", "shape-rendering": "crispEdges" }, [...steps, ...texts]);
}
