// Holds the viewer's numbers against the terminal's, which definitions.rs puts into cases.json.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { show } from "../../caliper-cli/viewer/format.js";

const cases = JSON.parse(readFileSync("cases.json", "utf8"));
assert.equal(show(0.004, "count"), "4.00e-3");
assert.deepEqual(cases.filter(([value, unit, expected]) => show(value, unit) !== expected), []);
