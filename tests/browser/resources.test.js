// Run by tests/tests/any_program/resources.rs, in the folder where it wrote the report.

import assert from "node:assert/strict";
import { inBrowsers } from "./browsers.js";
import { assertKept, assertReadable } from "./checks.js";
import { panel } from "./reader.js";

const check = inBrowsers();

check("memory is drawn over time, beside who held it", "run.html#memory", async (reader) => {
  assert.match(await reader.text(panel("Findings")), /The heap peaked at 56\.\d MB/);
  assert.equal(await reader.count(`${panel("Memory over time")} polyline`), 1);
  assert.match(await reader.text(`${panel("Who allocates")} tbody tr`), /^block .*spike 50\.0 MB 0 50\.0 MB 1/);
  await reader.choose({ Kind: "Resident memory" });
  await assertKept(reader);
});

check("the lengths of a region's visits are drawn with their percentiles", "run.html#visits", async (reader) => {
  assert.match(await reader.text(panel("Lengths of the visits")), /visits of block took.*p50 [\d.]+ .s.*p99\.9 /);
  await reader.choose({ Region: "main/spike" });
  await assertKept(reader);
  assert.match(await reader.tooltip(`${panel("Lengths of the visits")} rect`, 0), /Visits 1 \(100\.0%\)/);
  await assertReadable(reader);
});
