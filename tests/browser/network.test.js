// Run by tests/tests/network/files.rs, in the folder where it wrote the reports.

import assert from "node:assert/strict";
import { inBrowsers } from "./browsers.js";
import { assertKept, assertReadable } from "./checks.js";
import { panel } from "./reader.js";

const check = inBrowsers();

check("a network file alone gives its plots and fits", "alone.html", async (reader) => {
  assert.deepEqual(await reader.texts("nav a"), ["Network"]);
  await assertReadable(reader);
  assert.match(await reader.text(".findings"), /MPI_Wtick is .* A floating-point multiply takes/);
  assert.match(await reader.text(`${panel("Fits")} tbody tr`), /^ping-pong 2 0 .*\d+ ns/);
  assert.equal(await reader.count(".series"), 4);

  await reader.choose({ Operation: "ping-pong" });
  const plots = await reader.all(".series", (all) => all.map((plot) => ({
    pieces: plot.querySelectorAll("polyline").length,
    heights: [...plot.querySelectorAll("circle")].map((dot) => dot.cy.baseVal.value),
  })));
  assert.equal(plots[0].pieces, (await reader.names(panel("Fits"))).indexOf("memcpy"));
  assert.deepEqual(plots.map(({ heights }) => heights.at(-1) < heights[0]), [true, true], "both grow with the size");
  assert.match(await reader.tooltip(".series circle", plots[0].heights.length - 1), /ping-pong, 2 ranks 16384 bytes Median [\d.]+ µs/);
});

check("beside a profile it is one more page, and its text stays text", "both.html#network", async (reader) => {
  assert.match(await reader.text(".findings"), /^Note <img src=x/);
  assert.match(await reader.text(`${panel("Fits")} tbody tr`), /^<\/script>.* 0 4096 1.00 µs 1.00 GB\/s 1.0% 2.00 µs/);
  assert.equal(await reader.page.evaluate(() => globalThis.ran), undefined);
  await reader.choose({ Operation: (await reader.options("Operation"))[1] });
  await assertKept(reader);
});
