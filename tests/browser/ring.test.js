// The example of docs/reference/report.md. Run by tests/tests/cali_timeline.rs, on a real trace of the ring.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inBrowsers } from "./browsers.js";
import { assertReadable, assertShows } from "./checks.js";
import { bins, details, find, kept, legend, painted, picture, status } from "./plots.js";
import { labelled, panel } from "./reader.js";

const RANKS = 25;
const check = inBrowsers();

const row = (rank) => (rank + 0.5) / RANKS;
const markedLine = (reader) => reader.all("tr[aria-current] td", (cells) => cells.map((cell) => cell.textContent.trim()));
const busyLines = async (reader) => (await reader.texts(".high")).filter((text) => text === "274").length;

check("the walk-through leads from the whole run to the slow message", "ring.html", async (reader) => {
  assert.equal(await reader.openTab(), "Timeline");
  assert.match(await status(reader), /^0 to .*, ranks 0–24; 2\d\d of 275 messages drawn$/);
  assert.equal(await reader.count(`${labelled("Rows")} text`), 1 + RANKS);
  const everything = await kept(reader);

  // Zoom, and pick a message.
  await reader.press("Skip start-up");
  await reader.choose({ Messages: "100" });
  for (const name of ["Application", "MPI_Recv", "MPI_Send"]) assert.ok((await legend(reader)).includes(name), name);
  assert.equal(await painted(reader, "--pick"), 0);
  await reader.click(await find(reader, row(11.5), /^Message from rank 11 to rank 12/));
  assert.match(await details(reader), /^Message from rank 11 to rank 12 .* Bytes 4 Tag 201 Communicator world/);
  assert.ok((await painted(reader, "--pick")) > 10);

  // See the source line.
  await reader.press("Sent by MPI_Send");
  await reader.press("Call stack");
  await picture(reader, "timeline-stack");
  assert.match(await details(reader), /ring::pass_token ring.rs:\d+ · ring\+0x[\da-f]+/);
  assert.doesNotMatch((await reader.texts(".frames li")).slice(0, 3).join(), /caliper::/);
  await reader.press("ring::pass_token");
  assert.equal(await reader.openTab(), "Source");
  const [sends, , , , code] = await markedLine(reader);
  assert.deepEqual([sends, code], ["274", "next.send_with_tag(&token, TAG);"]);
  const receiving = (await reader.rows(".listing")).filter(([, receives]) => receives);
  assert.deepEqual(receiving.slice(-2).map(([, receives]) => receives), ["274", "1"]);
  assert.equal(await busyLines(reader), 2);
  await picture(reader, "timeline-source");

  // Filter, and undo.
  await reader.tab("Timeline");
  await reader.drag([0.5, row(8)], [0.5, row(15)]);
  await reader.press("Filter to view");
  assert.match(await kept(reader), /, 77 messages$/);
  await reader.press("Reset zoom");
  assert.match(await status(reader), /ranks 0–24; 77 of 77/);
  await find(reader, row(3), /^Uninstrumented/);
  await reader.press("Undo filter");
  assert.equal(await kept(reader), everything);

  // Chart sender by receiver.
  await reader.tab("Charts");
  await reader.choose({ Data: "Messages", Chart: "2-D plot", "X axis": "Sender", "Y axis": "Receiver", Metric: "Duration", Operator: "Maximum" });
  const pairs = (await bins(reader)).map(({ place }) => place.map((share) => Math.floor(share * RANKS)));
  assert.equal(pairs.length, RANKS);
  assert.ok(pairs.every(([sender, receiver]) => receiver === (sender + 1) % RANKS));
  assert.deepEqual(pairs[0], [11, 12]);
  await reader.click([row(11), row(12)]);
  const [, slowest] = /^Sender 11, Receiver 12: ([\d.]+ m?s) \(11 messages\)/.exec(await status(reader));
  await picture(reader, "timeline-matrix");

  // The same message stands out by receiver, by receive time and receiver, and by receive time.
  for (const choices of [{ Chart: "Y histogram" }, { Chart: "2-D plot", "X axis": "Receive time" }, { Chart: "X histogram" }]) {
    await reader.choose(choices);
    await reader.click((await bins(reader))[0].place);
    assert.equal(await reader.text(".readout b"), slowest);
  }

  // Isolate it, and find it on the timeline.
  await reader.choose({ Chart: "2-D plot", "Y axis": "Duration" });
  await reader.drag([0.5, -0.03], [0.5, 0.02]);
  await reader.press("Filter to view");
  assert.equal(await kept(reader), "2 calls, 1 message");
  await reader.click((await bins(reader))[0].place);
  await reader.press("Show it on the timeline");
  assert.match(await status(reader), /1 of 1 message drawn$/);
  assert.match(await details(reader), /^Message from rank 11 to rank 12/);
  await reader.press("Undo filter");
  await reader.choose({ Colour: "Regions" });
  await find(reader, row(12.4), /^dawdle on rank 12/);
  await picture(reader, "timeline-found");
});

check("the waits are the command's, and lead to the timeline and the source", "ring.html#waits", async (reader) => {
  await assertShows(reader, "waits ring -n 0");
  await reader.press("Timeline", panel("Causes"), "dawdle");
  assert.match(await details(reader), /^dawdle on rank 12/);
  await reader.back();
  await reader.press("Source", panel("Causes"), "dawdle");
  assert.match((await reader.rows(".listing")).join(), /dawdle/);
  await reader.back();
  await reader.press("Source", panel("Largest waits"), "MPI_Recv");
  assert.match((await markedLine(reader)).at(-1), /receive/);
  await assertReadable(reader);
});

check("a function leads to its line with most time", "ring.html#functions", async (reader) => {
  const [, ...figures] = (await reader.rows("main")).find(([name]) => name.startsWith("ring::pass_token"));
  assert.deepEqual(figures.slice(0, 5), ["275", "1.10 kB", "275", "1.10 kB", "550"]);
  await reader.press("Source", "main", "ring::pass_token");
  assert.equal((await markedLine(reader))[1], "274");
});

check("source from another folder stays text", "moved.html#source", async (reader) => {
  const lines = (await reader.rows(".listing")).map((line) => line.at(-1));
  assert.equal(lines[0], "</script><script>window.ran = true</script>");
  assert.equal(lines.length, 100);
  assert.match(await reader.text("[role=alert]"), /saved after the run/);
  assert.equal(await reader.page.evaluate(() => window.ran), undefined);
});

check("missing source says so, keeps its counts, and can be supplied", "bare.html#source", async (reader) => {
  assert.match(await reader.text("[role=alert]"), /^No source for .*ring.rs\. .*--no-source/);
  assert.equal(await busyLines(reader), 2);
  // No driver can pick a folder in both browsers.
  await reader.all(labelled("Source folder"), ([input], text) => {
    const file = Object.defineProperty(new File([text], "ring.rs"), "webkitRelativePath", { value: "moved/examples/ring.rs" });
    Object.defineProperty(input, "files", { value: [file] }).dispatchEvent(new Event("change"));
  }, readFileSync("moved/examples/ring.rs", "utf8"));
  await reader.page.waitForFunction(() => document.body.textContent.includes("Read from moved/examples/ring.rs"));
  assert.equal((await reader.rows(".listing")).length, 100);
});
