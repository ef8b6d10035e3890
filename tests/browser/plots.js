// Drives the plots of a trace. Places are shares of the plot, from its top left corner.

import { join } from "node:path";

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const status = (page) => page.getByRole("status").last().innerText();
export const kept = (page) => page.getByRole("toolbar").locator("output").innerText();
export const legend = (page) => page.getByLabel("Legend").locator("li").allTextContents();
export const details = async (page) => (await page.getByLabel("Details").innerText()).replace(/\s+/g, " ");
export const cells = (page, selector) =>
  page.locator(selector).evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

async function pixel(page, [x, y]) {
  const box = await page.locator(".surface").boundingBox();
  return [box.x + x * box.width, box.y + y * box.height];
}

export async function click(page, place) {
  await page.mouse.click(...(await pixel(page, place)));
}

export async function drag(page, from, to) {
  await page.mouse.move(...(await pixel(page, from)));
  await page.mouse.down();
  await page.mouse.move(...(await pixel(page, to)), { steps: 2 });
  await page.mouse.up();
}

export async function choose(page, choices) {
  for (const [name, value] of Object.entries(choices)) await page.getByRole("combobox", { name, exact: true }).selectOption(value);
}

/** The tooltips along a level line, each with its place. */
export function tooltipsAlong(page, y) {
  return page.locator(".surface").evaluate((surface, y) => {
    const box = surface.getBoundingClientRect();
    const tooltip = document.querySelector(".tooltip");
    const found = Array.from({ length: 200 }, (_, step) => {
      const x = (step + 0.5) / 200;
      surface.dispatchEvent(new PointerEvent("pointermove", { clientX: box.x + x * box.width, clientY: box.y + y * box.height }));
      return { place: [x, y], text: tooltip.hidden ? "" : tooltip.innerText.replace(/\s+/g, " ") };
    });
    surface.dispatchEvent(new PointerEvent("pointerleave"));
    return found;
  }, y);
}

/** The middle of the places along a level line whose tooltip matches. */
export async function find(page, y, pattern) {
  const all = await tooltipsAlong(page, y);
  const matches = all.filter(({ text }) => pattern.test(text));
  if (matches.length === 0) throw new Error(`no ${pattern} among ${[...new Set(all.map(({ text }) => text))].join("\n")}`);
  return matches[matches.length >> 1].place;
}

/** The middle of each bar or cell of a chart, with how far up its colour scale it is. */
export function bins(page) {
  return page.evaluate(() => {
    const plot = document.querySelector(".surface").getBBox();
    const found = [...document.querySelectorAll(".bins path")].flatMap((path) => {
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
export function painted(page, variable) {
  return page.locator("canvas").evaluate((canvas, variable) => {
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

/** With PICTURES=FOLDER, the tests take the pictures of docs/timeline.md. */
export async function picture(page, name) {
  if (!process.env.PICTURES) return;
  await page.mouse.click(1, 1);
  const { x, y, width, height } = await page.locator("main").boundingBox();
  const clip = { x: x - 10, y: y - 10, width: width + 20, height: height + 20 };
  await page.screenshot({ path: join(process.env.PICTURES, `${name}.png`), clip });
}
