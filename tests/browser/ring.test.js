// The walk-through of docs/timeline.md. Run by tests/tests/cali_timeline.rs, on a real trace of the ring.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, openTab, withReport } from "./chromium.js";
import { bins, cells, choose, click, details, drag, find, kept, legend, painted, picture, press, status } from "./plots.js";

const RANKS = 25;
const browser = await launch();
after(() => browser.close());

const row = (rank) => (rank + 0.5) / RANKS;
const onPage = (page, title) => page.locator("nav [aria-current]", { hasText: title }).waitFor();

test("the walk-through leads from the whole run to the slow message", () =>
  withReport(browser, "ring.html", async (page) => {
    await onPage(page, "Timeline");
    assert.match(await status(page), /^0 to .*, ranks 0–24; 275 of 275 messages drawn$/);
    assert.equal(await page.getByLabel("Rows").locator("text").count(), 1 + RANKS);
    const everything = await kept(page);

    // Zoom, and pick a message.
    await press(page, "Skip start-up");
    for (const name of ["Application", "MPI_Recv", "MPI_Send"]) assert.ok((await legend(page)).includes(name), name);
    assert.equal(await painted(page, "--pick"), 0);
    await click(page, await find(page, row(11.5), /^Message from rank 11 to rank 12/));
    assert.match(await details(page), /^Message from rank 11 to rank 12 .* Bytes 4 Tag 201 Communicator world/);
    assert.ok((await painted(page, "--pick")) > 10);

    // See the source line.
    await press(page, "Sent by MPI_Send");
    await page.getByText("Call stack").click();
    await picture(page, "timeline-stack");
    await page.getByRole("button", { name: /ring::pass_token ring.rs:\d+ +· +ring\+0x[\da-f]+/ }).click();
    await onPage(page, "Source");
    const [[sends, , , , code]] = await cells(page, "tr[aria-current]");
    assert.deepEqual([sends, code.trim()], ["274", "next.send_with_tag(&token, TAG);"]);
    const receiving = (await cells(page, "tbody tr")).filter(([, receives]) => receives);
    assert.deepEqual(receiving.slice(-2).map(([, receives]) => receives), ["274", "1"]);
    assert.equal(await page.locator(".high", { hasText: /^274$/ }).count(), 2);
    await picture(page, "timeline-source");
    await openTab(page, "Functions");
    assert.deepEqual((await cells(page, "tbody tr")).find(([name]) => name.startsWith("ring::pass_token")).slice(1, 6), ["275", "1.10 kB", "275", "1.10 kB", "550"]);

    // Filter, and undo.
    await openTab(page, "Timeline");
    await drag(page, [0.5, row(8)], [0.5, row(15)]);
    await press(page, "Filter to view");
    assert.match(await kept(page), /, 77 messages$/);
    await press(page, "Reset zoom");
    assert.match(await status(page), /ranks 0–24; 77 of 77/);
    await find(page, row(3), /^Uninstrumented/);
    await press(page, "Undo filter");
    assert.equal(await kept(page), everything);

    // Chart sender by receiver.
    await openTab(page, "Charts");
    await choose(page, { Data: "Messages", Chart: "2-D plot", "X axis": "Sender", "Y axis": "Receiver", Metric: "Duration", Operator: "Maximum" });
    const pairs = (await bins(page)).map(({ place }) => place.map((share) => Math.floor(share * RANKS)));
    assert.equal(pairs.length, RANKS);
    assert.ok(pairs.every(([sender, receiver]) => receiver === (sender + 1) % RANKS));
    assert.deepEqual(pairs[0], [11, 12]);
    await click(page, [row(11), row(12)]);
    const [, slowest] = /^Sender 11, Receiver 12: ([\d.]+ m?s) \(11 messages\)/.exec((await status(page)).replaceAll("\n", ""));
    await picture(page, "timeline-matrix");

    // The same message stands out by receiver, by receive time and receiver, and by receive time.
    for (const choices of [{ Chart: "Y histogram" }, { Chart: "2-D plot", "X axis": "Receive time" }, { Chart: "X histogram" }]) {
      await choose(page, choices);
      await click(page, (await bins(page))[0].place);
      assert.equal(await page.locator(".readout b").innerText(), slowest);
    }

    // Isolate it, and find it on the timeline.
    await choose(page, { Chart: "2-D plot", "Y axis": "Duration" });
    await drag(page, [0.5, 0.02], [0.5, -0.01]);
    await press(page, "Filter to view");
    assert.equal(await kept(page), "2 calls, 1 message");
    await click(page, (await bins(page))[0].place);
    await press(page, "Show it on the timeline");
    await onPage(page, "Timeline");
    assert.match(await status(page), /1 of 1 message drawn$/);
    assert.match(await details(page), /^Message from rank 11 to rank 12/);
    await press(page, "Undo filter");
    await choose(page, { Colour: "Regions" });
    await find(page, row(12.4), /^Application on rank 12 .* Region dawdle/);
    await picture(page, "timeline-found");

    await openTab(page, "Waits");
    assert.ok((await cells(page, "[aria-label=Causes] tbody tr")).some(([region, rank]) => region === "dawdle" && rank === "12"));
  }));

test("source from another folder stays text", () =>
  withReport(browser, "moved.html", async (page) => {
    await openTab(page, "Source");
    const lines = (await cells(page, "tbody tr")).map((line) => line.at(-1));
    assert.equal(lines[0], "</script><script>window.ran = true</script>");
    assert.equal(lines.length, 100);
    assert.match(await page.getByRole("alert").innerText(), /saved after the run/);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  }));

test("missing source says so, keeps its counts, and can be supplied", () =>
  withReport(browser, "bare.html", async (page) => {
    await openTab(page, "Source");
    assert.match(await page.getByRole("alert").innerText(), /^No source for .*ring.rs\. .*--no-source/);
    assert.equal(await page.locator(".high", { hasText: /^274$/ }).count(), 2);
    await page.getByLabel("Source folder").setInputFiles("moved");
    await page.getByText("Read from moved/examples/ring.rs").waitFor();
    assert.equal((await cells(page, "tbody tr")).length, 100);
  }));
