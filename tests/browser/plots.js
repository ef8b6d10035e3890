// Reads the plots of a trace. Places are shares of the plot, from its top left corner.

import { join } from "node:path";
import { labelled } from "./reader.js";

export const status = (reader) => reader.text(".heading [role=status], .readout");
export const kept = (reader) => reader.text("[role=toolbar] output");
export const legend = (reader) => reader.texts(`${labelled("Legend")} li`);
export const details = (reader) => reader.text(labelled("Details"));

/** The middle of the places along a level line whose tooltip matches. */
export async function find(reader, y, pattern) {
  const all = await reader.all(".surface", ([surface], y) => {
    const box = surface.getBoundingClientRect();
    const tooltip = document.querySelector(".tooltip");
    return Array.from({ length: 200 }, (_, step) => {
      const x = (step + 0.5) / 200;
      const [clientX, clientY] = [box.x + x * box.width, box.y + y * box.height].map(Math.round);
      surface.dispatchEvent(new PointerEvent("pointermove", { bubbles: true, clientX, clientY }));
      return { place: [x, y], text: tooltip.hidden ? "" : tooltip.innerText.replace(/\s+/g, " ") };
    });
  }, y);
  const matches = all.filter(({ text }) => pattern.test(text));
  if (matches.length === 0) throw new Error(`no ${pattern} among ${[...new Set(all.map(({ text }) => text))].join("\n")}`);
  return matches[matches.length >> 1].place;
}

/** The middle of each bar or cell of a chart, with how far up its colour scale it is. */
export function bins(reader) {
  return reader.all(".bins path", (paths) => {
    const plot = document.querySelector(".surface").getBBox();
    const found = paths.flatMap((path) => {
      const [, stop, share] = /heat-(\d)\) (\d+)%/.exec(path.getAttribute("style")) ?? [];
      return [...path.getAttribute("d").matchAll(/M(\S+) (\S+?)h(\S+?)v(\S+?)h/g)].map((match) => {
        const [x, y, width, height] = match.slice(1).map(Number);
        const place = [(x + width / 2 - plot.x) / plot.width, (y + height / 2 - plot.y) / plot.height];
        return { place, heat: 100 * stop + Number(share), fill: path.style.fill };
      });
    });
    return found.sort((one, other) => other.heat - one.heat);
  });
}

/** How many pixels of the timeline have the colour of a CSS variable. */
export function painted(reader, variable) {
  return reader.all("canvas", ([canvas], variable) => {
    canvas.style.color = `var(${variable})`;
    const wanted = getComputedStyle(canvas).color.match(/\d+/g).map(Number);
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += wanted.every((channel, offset) => data[at + offset] === channel);
    return count;
  }, variable);
}

/** With PICTURES=FOLDER, the tests in the wide window take the pictures of docs/reference/report.md. */
export async function picture({ page }, name) {
  if (!process.env.PICTURES || page.viewport().width < 1000) return;
  await page.mouse.click(1, 1);
  await (await page.$("main > :last-child")).screenshot({ path: join(process.env.PICTURES, `${name}.png`) });
}
