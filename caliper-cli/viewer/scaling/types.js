// What src/commands/report/models.rs serialises.

/**
 * @typedef {{value: number, low: number, high: number}} Prediction
 *
 * @typedef {object} Plot A line through the study on which one parameter changes.
 * @property {string} parameter
 * @property {string | null} held The other parameter and its value.
 * @property {number[]} steps
 * @property {[run: number, value: number][]} runs
 * @property {number | null} target If the predicted run lies on this line.
 *
 * @typedef {object} FittedSeries
 * @property {string} name
 * @property {string} path Empty for what is no region.
 * @property {string} formula
 * @property {number[]} measured By run.
 * @property {Prediction[][]} curves By plot, and then by step.
 * @property {Prediction} predicted
 * @property {boolean} plotted Whether the plots start with it.
 *
 * @typedef {object} Fits
 * @property {import("viewer/table/types.js").Screen} screen
 * @property {string} measure
 * @property {string} target
 * @property {Plot[]} plots
 * @property {FittedSeries[]} series In the order of the screen's rows.
 */

export {};
