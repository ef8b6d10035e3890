// What must hold on every page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { squeezed } from "./reader.js";

export const cali = (words) => execFileSync(process.env.CALI, words.split(" "), { encoding: "utf8", stdio: "pipe" });

/** Each table in full, as lines in the order of the command's columns, up to the column `last`. */
function tables(reader, within, last) {
  return reader.all(`${within} .table`, (all, last) => all.map((table) => {
    [...table.querySelectorAll("button")].find(({ textContent, hidden }) => textContent === "Show all" && !hidden)?.click();
    const end = Number([...table.querySelectorAll("th")].find(({ textContent }) => textContent === last)?.dataset.column ?? Infinity);
    const line = (row) => [...row.querySelectorAll("[data-column]")]
      .filter((cell) => cell.dataset.column <= end)
      .sort((one, other) => one.dataset.column - other.dataset.column)
      .map((cell) => (cell.matches("td.text") ? cell.title : cell.textContent));
    return [...table.querySelectorAll("tr")].map((row) => line(row).join(" "));
  }), last);
}

/** The page has each line that the command prints, and its tables have no other rows. */
export async function assertShows(reader, command, { within = "main", last = null } = {}) {
  // What the page draws instead: bars, the course over time with its axis, and the mark of the hot path.
  const unmarked = (line) => (command.startsWith("tree") ? line.replace(" * ", " ") : line);
  const plain = (line) => squeezed(unmarked(line).replace(/[▁-▏]|(?<=± +)[\d.]+ .* m?s$/gu, " "));
  const printed = cali(command).split("\n").map(plain).filter(Boolean);
  const shown = (await tables(reader, within, last)).map((lines) => lines.map(squeezed));
  assert.ok(shown.length > 0, command);
  for (const lines of shown) {
    const start = printed.indexOf(lines[0]);
    assert.deepEqual(lines, printed.slice(start, start + lines.length), command);
  }
  const [page, rows] = [await reader.text("body"), shown.flat()];
  // The file and the topic of a note stand elsewhere on a page.
  const isShown = (line, at) => rows.includes(line) || page.includes(line.replace(at === 0 ? /^(\S+:|Note) / : /^Note /, ""));
  assert.deepEqual(printed.filter((line, at) => !isShown(line, at)), [], command);
}

/** All that the reader sees, with the pixels of canvases as a sum. */
function view(reader) {
  return reader.all("body", ([body]) => ({
    text: body.innerText,
    controls: [...body.querySelectorAll("select, input:not([type=range])")].map((each) => (each.type === "checkbox" ? each.checked : each.value)),
    marks: [...body.querySelectorAll(".chart")].map((chart) => new XMLSerializer().serializeToString(chart).replace(/<rect class="band".*?>/g, "")),
    theme: getComputedStyle(body).color,
  }));
}

/** Another page and Back, a reload, and the address alone all return to the view. */
export async function assertKept(reader) {
  const [seen, address] = [await view(reader), await reader.address()];
  await reader.tab((await reader.texts("nav a:not([aria-current])"))[0]);
  await reader.back();
  assert.deepEqual(await view(reader), seen, "after Back");
  await reader.page.reload();
  assert.deepEqual(await view(reader), seen, "after a reload");
  await reader.visit(address);
  assert.deepEqual(await view(reader), seen, "from the address");
}

/** Opens each page with the tables behind its charts. Nothing may be undefined, scaled or cut off. */
export async function assertReadable(reader, check = async () => {}) {
  for (const title of await reader.texts("nav a")) {
    await reader.tab(title);
    const problems = await reader.all("main", ([main]) => {
      main.querySelectorAll(".body > details:not([open]) > summary").forEach((summary) => summary.click());
      const isCut = (box) => box.scrollWidth > box.clientWidth + 1;
      const isScaled = (chart) => Math.abs(chart.getBoundingClientRect().width - chart.viewBox.baseVal.width) > 1;
      return [
        /.{0,60}(NaN|Infinity|undefined)/.exec(new XMLSerializer().serializeToString(main))?.[0],
        isCut(document.documentElement) && "the page is too wide",
        ...[...main.querySelectorAll(".chart")].filter(isScaled).map((chart) => `${chart.ariaLabel} is scaled`),
        // A table of more columns scrolls.
        ...[...main.querySelectorAll(".scrolls")].filter(isCut).map((box) => box.querySelectorAll("th").length <= 8 && `${box.firstChild.ariaLabel} is cut off`),
      ].filter(Boolean);
    });
    assert.deepEqual(problems, [], title);
    await check(title);
  }
}
