// Run by tests/tests/cali_timeline.rs, on traces with planted times.

import assert from "node:assert/strict";
import { inBrowsers } from "./browsers.js";
import { assertKept, assertReadable, assertShows } from "./checks.js";
import { bins, details, find, kept, legend, painted, status } from "./plots.js";
import { labelled, panel } from "./reader.js";

const check = inBrowsers();

const WHOLE = "0 to 1.00 s, ranks 0–3; 2000 of 2000 messages drawn";
const ticks = (reader, name) => reader.texts(`${labelled(name)} text`);

async function valueAt(reader, place) {
  await reader.click(place);
  return reader.text(".readout output");
}

check("the timeline zooms, pans and finds its way back", "pairs.html", async (reader) => {
  assert.match(await status(reader), /; 200 of 2000 messages drawn$/);
  const plain = await painted(reader, "--text");
  await reader.press("Critical path");
  assert.ok((await painted(reader, "--text")) > plain + 200);
  await reader.choose({ Messages: "100" });
  assert.equal(await status(reader), WHOLE);
  await reader.drag([0.25, 0.3], [0.75, 0.7]);
  const zoomed = await status(reader);
  assert.match(zoomed, /^2[45]\d ms to 7[45]\d ms, ranks 1–2/);
  assert.match((await ticks(reader, "Absolute time"))[0], /^[34]00 ms/);
  assert.equal((await ticks(reader, "Relative time"))[0], "0");

  await reader.press("Hand");
  await reader.drag([0.7, 0.25], [0.3, 0.75]);
  assert.match(await status(reader), /^4\d\d ms to 9\d\d ms, ranks 0–1/);
  await reader.click([0.01, 0.5], labelled("Pan time"));
  await reader.key("PageDown", "Pan ranks");
  assert.match(await status(reader), /^0 to \d+ ms, ranks 2–3/);
  for (let step = 0; step < 3; step += 1) await reader.press("Undo zoom");
  assert.equal(await status(reader), zoomed);
  await reader.key("Enter", "Reset zoom");
  assert.deepEqual([await status(reader), await reader.focused()], [WHOLE, "Reset zoom"]);

  await reader.choose({ "Rank zoom": "100", "Time zoom": "100" });
  assert.match(await status(reader), /^499.99999\d ms to 500.0000\d+ ms/);
  assert.equal(await kept(reader), "4000 calls, 2000 messages");
});

check("thinning keeps the costly messages, and a call tells what it waited for", "part.html", async (reader) => {
  assert.equal(await status(reader), "0 to 10.0 ms, ranks 0–1; 10 of 10 messages drawn");
  assert.match(await reader.text("[role=note]"), /only the selected part/);
  await reader.choose({ Messages: "10" });
  await find(reader, 0.5, /^Message .* Bytes 4096/);
  await assert.rejects(find(reader, 0.5, /^Message .* Bytes 8 /));
  await reader.click([0.93, 0.9]);
  assert.match(await details(reader), /^MPI_Recv on rank 1 Duration 900 µs Entry 9.100000 ms .* Waited 700 µs for rank 0 .* Cause produce on rank 0/);
  assert.ok((await painted(reader, "--pick")) > 10);

  await reader.choose({ Colour: "Waiting" });
  assert.deepEqual(await legend(reader), ["Application", "MPI, not waiting", "Waiting: late sender", "Uninstrumented"]);
  const light = await painted(reader, "--band");
  await reader.press("Light / dark");
  assert.ok(light > 1000 && (await painted(reader, "--band")) > 0.9 * light);
});

check("the waits of several ranks are added as by the command, and each leads to the timeline", "fan.html#waits", async (reader) => {
  await assertShows(reader, "waits fan -n 0");
  assert.match(await reader.text(`${panel("Largest waits")} tbody tr`), /^MPI_Recv .*late sender 1-3 pack on rank 0/);
  await reader.press("Timeline", panel("Largest waits"));
  assert.match(await details(reader), /^MPI_Recv on rank 3 .* Waited 10.2 ms for rank 0/);
  await assertKept(reader);
  await reader.tab("Waits");
  await reader.press("Timeline", ".findings");
  assert.match(await details(reader), / on rank 0 /);
  await reader.back();
  await reader.press("Timeline", panel("Causes"), "pack");
  assert.match(await details(reader), /^pack on rank 0 Duration 8.00 ms/);
  await assertReadable(reader);
});

check("waits that cross the ends of a part count on every page", "window.html#waits", async (reader) => {
  await assertShows(reader, "waits fan --from 22ms --to 28ms -n 0");
  await reader.tab("Functions");
  assert.deepEqual((await reader.rows("main"))[0].slice(-2), ["18.0 ms", "18.0 ms"]);
});

check("a block of a region has its own duration", "fan.html#timeline?colour=Regions", async (reader) => {
  await reader.click([0.21, 0.05]);
  assert.match(await details(reader), /^read on rank 0 Duration 2.00 ms Entry 20.0+ ms/);
});

check("a filter of messages counts only those, also in a call that completes others", "fan.html#charts", async (reader) => {
  await reader.choose({ "Ready charts": "Message pattern" });
  await reader.drag([0.3, 0.05], [0.45, 0.2]);
  await reader.press("Filter to view");
  await reader.tab("Functions");
  const rows = (await reader.rows("main")).map((row) => row.slice(0, 5));
  assert.deepEqual(rows, [["MPI_Waitall", "0", "0", "5", "500 B"], ["MPI_Send", "5", "500 B", "0", "0"]]);
  await assertKept(reader);
});

check("messages between other threads are drawn, and a hidden thread can be zoomed to", "helpers.html", async (reader) => {
  assert.match(await status(reader), /3 of 3 messages drawn/);
  await reader.click([0.55, 0.95]);
  await reader.press("Threads");
  assert.deepEqual([await ticks(reader, "Rows"), /3 of 3/.test(await status(reader))], [["Rank", "0", "1"], true]);
  await reader.press("Zoom to it");
  assert.deepEqual(await ticks(reader, "Rows"), ["Rank", "0.0", "0.1", "1.0", "1.1"]);
  assert.match(await status(reader), /^300 µs to 700 µs/);
  await reader.press("Reset zoom");
  assert.match(await status(reader), /^0 to 1.00 ms/);
});

check("a zoom of ranks shows whole rows, and a filter keeps just those", "pairs.html", async (reader) => {
  await reader.choose({ "Rank zoom": "49" });
  assert.deepEqual(await ticks(reader, "Rows"), ["Rank", "1", "2"]);
  await reader.press("Filter to view");
  assert.equal(await kept(reader), "2000 calls, 0 messages");
});

check("a box from above takes in the cells that it touches, and selects no text", "pairs.html#charts", async (reader) => {
  await reader.choose({ Data: "Messages", "X axis": "Send time", "Y axis": "Duration" });
  await reader.drag([0.5, -0.04], [0.5, 0.01]);
  assert.equal(await reader.page.evaluate(() => String(getSelection())), "");
  await reader.press("Filter to view");
  assert.equal(await kept(reader), "400 calls, 200 messages");
});

check("charts add up the planted figures", "pairs.html#charts", async (reader) => {
  assert.deepEqual(await Promise.all(["Data", "Y axis", "Metric", "Operator"].map((name) => reader.chosen(name))), ["Functions", "Function", "Duration", "Sum"]);
  assert.equal(await valueAt(reader, [0.01, 1 / 6]), "Function Application: 2.700000000 s (4000 intervals)");
  for (const [operator, value] of Object.entries({ Sum: "1.080000000 s", Maximum: "900.000 µs", Minimum: "500.000 µs", Average: "540.000 µs" })) {
    await reader.choose({ Operator: operator });
    assert.equal(await valueAt(reader, [0.01, 0.5]), `Function MPI_Recv: ${value} (2000 intervals)`);
  }
  await assertKept(reader);
  await reader.choose({ Metric: "1 (count)", Operator: "Maximum" });
  assert.match(await valueAt(reader, [0.01, 0.5]), /: 1 \(/);
  assert.ok(!(await reader.options("Y axis")).includes("1 (count)"));

  await reader.choose({ Chart: "X histogram", "X axis": "Time range", Metric: "Time range", Operator: "Sum" });
  const slices = await bins(reader);
  assert.ok(slices.every(({ heat }) => heat === slices[0].heat), "four ranks fill every slice of time alike");

  await reader.choose({ Data: "Messages", "X axis": "Send time", "Y axis": "Sender", Metric: "Tag" });
  assert.deepEqual(await reader.options("Operator"), ["Fair"]);
  const picks = [];
  while (picks.length < 1000) {
    await reader.press("Redraw");
    picks.push(...(await bins(reader)));
  }
  const rare = picks.filter(({ fill }) => fill === "var(--kind-1)").length / picks.length;
  assert.ok(rare > 0.04 && rare < 0.17, `${rare} of ${picks.length}`);
});

check("every field works as an axis and as the metric", "part.html#charts", async (reader) => {
  const problems = await reader.page.evaluate(() => {
    const found = [];
    const choice = (name) => document.querySelector(`select[aria-label="${name}"]`);
    function each(name, then = () => {}) {
      for (let at = 0; at < (choice(name)?.length ?? 0); at += 1) {
        choice(name).selectedIndex = at;
        choice(name).dispatchEvent(new Event("change"));
        const chart = new XMLSerializer().serializeToString(document.querySelector(".chart"));
        if (/NaN|Infinity|undefined/.test(chart) || !chart.includes("<path")) found.push(document.querySelector(".panel p").textContent);
        then();
      }
    }
    each("Ready charts");
    each("Data", () => each("Chart", () => ["X axis", "Y axis", "Metric"].forEach((name) => each(name))));
    return found;
  });
  assert.deepEqual(problems, []);
});

check("filters stack up, every page obeys them, and the address keeps them", "pairs.html", async (reader) => {
  await reader.drag([0.5, 0.3], [0.5, 0.45]);
  await reader.press("Filter to view");
  await reader.tab("Charts");
  await reader.choose({ "Ready charts": "Long calls" });
  await reader.drag([0.5, 0.05], [0.5, -0.01]);
  await reader.press("Filter to view");
  assert.equal(await kept(reader), "100 calls, 0 messages");
  await reader.tab("Timeline");
  assert.deepEqual(await legend(reader), ["MPI_Recv", "Uninstrumented"]);
  await assertKept(reader);

  const history = await reader.options("Filter history");
  assert.match(history.join("|"), /^No filter\|1. Timeline: 0 to 1.00 s, rank 1\|2. Functions: Exit time .*, Duration 8[\d.]+ µs to 900.0 µs$/);
  await reader.choose({ "Filter history": "No filter" });
  assert.equal(await kept(reader), "4000 calls, 2000 messages");
  await reader.tab("Functions");
  assert.deepEqual(await reader.rows("main"), [
    ["MPI_Recv", "0", "0", "2000", "834 kB", "2000", "1.08 s", "860 ms"],
    ["MPI_Send", "2000", "834 kB", "0", "0", "2000", "220 ms", "0"],
  ]);
  for (const first of ["MPI_Send", "MPI_Recv"]) {
    await reader.press("Sends");
    assert.equal((await reader.names("main"))[0], first);
  }
  for (const calls of ["1000", "100"]) {
    await reader.key("Enter", calls === "1000" && "Redo filter");
    assert.deepEqual((await reader.rows("main")).map((row) => row[5]), [calls]);
  }
});

check("a damaged address opens the usual view", "part.html#timeline?zoom=9,x&pick=1e9,3&filter=7&filters=Messages,?;x&chart=a,b&cell=-1&line=x:1&find=gone", assertReadable);

check("the details stand below the timeline in a narrow window", "fan.html", async (reader) => {
  for (const width of [1280, 720]) {
    await reader.resize(width);
    const [plot, aside] = await reader.all(".plot .chart, aside", (all) => all.map((each) => each.getBoundingClientRect().toJSON()));
    assert.ok(width > 720 ? aside.left >= plot.right : aside.top >= plot.bottom, String(width));
  }
});

check("threads without MPI show their regions, whose names stay text", "two.html", async (reader) => {
  await reader.choose({ Run: "threads" });
  assert.deepEqual(await ticks(reader, "Rows"), ["Rank", "0.0", "0.1"]);
  assert.ok((await legend(reader)).includes("</script><script>window.ran = true</script>"));
  await reader.click(await find(reader, 0.75, /Region <img src/));
  await reader.press("Call stack");
  assert.match(await details(reader), /^<img src=x.* on rank 0, thread 1 .* <img src=x/);
  assert.ok((await find(reader, 0.75, /^Uninstrumented/))[0] > 0.5);
  assert.equal(await reader.count("img, main script"), 0);
  await reader.choose({ Run: "pairs" });
  assert.match(await status(reader), /ranks 0–3/);
});

check("too large a trace keeps its profile pages", "large.html", async (reader) => {
  assert.match(await reader.text("[role=note]"), /no timeline.*--from, --to and --ranks/);
  assert.equal(await reader.text("nav a"), "Overview");
});
