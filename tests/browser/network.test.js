// Run by tests/tests/network/files.rs, in the folder where it wrote the reports.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, openTab, tooltipOf, withReport } from "./chromium.js";

const browser = await launch();
after(() => browser.close());

const markup = (page) => page.locator("main").evaluate((main) => new XMLSerializer().serializeToString(main));

test("a network file alone gives its plots and fits", () =>
  withReport(browser, "alone.html", async (page) => {
    assert.deepEqual(await page.locator("nav a").allTextContents(), ["Network"]);
    assert.doesNotMatch(await markup(page), /NaN|Infinity|undefined/);
    assert.match(await page.locator(".tiles").innerText(), /Fitted latency\s+\d+ ns[^]*Zero-byte time\s+\d+ ns/);
    assert.equal(await page.locator(".series").count(), 4);

    await page.getByLabel("Operation").selectOption("ping-pong");
    const [time, rate] = await page.locator(".series").all();
    assert.equal(await time.locator("polyline").count(), await page.locator("tbody tr").evaluateAll((rows) => rows.findIndex((row) => row.textContent.startsWith("memcpy"))));
    const heights = (plot) => plot.locator("circle").evaluateAll((dots) => dots.map((dot) => dot.cy.baseVal.value));
    for (const plot of [time, rate]) {
      const all = await heights(plot);
      assert.ok(all.at(-1) < all[0], "both grow with the size");
    }
    assert.match(await tooltipOf(page, time.locator("circle").last()), /ping-pong, 2 ranks 16,384 bytes Median [\d.]+ µs/);
  }));

test("beside a profile it is one more page, and its text stays text", () =>
  withReport(browser, "both.html", async (page) => {
    await openTab(page, "Call tree");
    await openTab(page, "Network");
    assert.doesNotMatch(await markup(page), /NaN|Infinity|undefined/);
    assert.match(await page.getByRole("note").innerText(), /^<img src=x/);
    assert.match(await page.locator("tbody").innerText(), /^<\/script>.*0 to 4,096\s+1.00 µs\s+1.00 GB\/s\s+1.0%\s+2.00 µs/);
    assert.equal(await page.evaluate(() => globalThis.ran), undefined);
  }));
