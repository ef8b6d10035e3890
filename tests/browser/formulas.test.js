// Run by tests/tests/cali_report.rs, in the folder where it wrote the reports.

import assert from "node:assert/strict";
import { inBrowsers } from "./browsers.js";
import { assertKept, assertReadable, assertShows } from "./checks.js";
import { labelled, panel } from "./reader.js";

const check = inBrowsers();
const SOLVE = `.fit${labelled("solve")}`;

check("five sizes get formulas unasked, and a formula runs through its dots", "line.html#scaling", async (reader) => {
  await assertShows(reader, "scaling 1-50.json 2-50.json 4-50.json 8-50.json 16-50.json --fit ranks", { within: panel("Formulas by region") });
  const misses = await reader.all(SOLVE, ([fit]) => {
    const line = [...fit.querySelector("polyline").points];
    const [first, last] = [line[0], line.at(-1)];
    // On logarithmic axes, 1 / ranks is straight.
    const height = (x) => first.y + ((x - first.x) * (last.y - first.y)) / (last.x - first.x);
    return [...fit.querySelectorAll("circle")].map(({ cx, cy }) => Math.abs(cy.baseVal.value - height(cx.baseVal.value)));
  });
  assert.ok(misses.length === 6 && misses.every((miss) => miss < 2), misses.join());
  assert.match(await reader.tooltip(`${SOLVE} .predicted`), /ranks=32.*Predicted 1\.5\d s/);
  await reader.press("Plot the formula of solve");
  assert.equal(await reader.count(SOLVE), 0);
  await assertKept(reader);
});

check("two parameters have a plot each, and the prediction lies on one", "cross.html#scaling", async (reader) => {
  assert.deepEqual([await reader.count(SOLVE), await reader.count(`${SOLVE} .predicted`)], [2, 1]);
  assert.match(await reader.text(panel("Formulas")), /ranks, at size=50.*size, at ranks=16/);
  await assertReadable(reader);
});
