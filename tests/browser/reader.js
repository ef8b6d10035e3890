// What a reader does with a report, and sees of it. The viewer draws at once, so nothing needs a wait.

import assert from "node:assert/strict";

export const panel = (name) => `section[aria-label="${name}"]`;
export const labelled = (name) => `[aria-label="${name}"]`;
export const squeezed = (text) => text.replace(/\s+/g, " ").trim();

export class Reader {
  constructor(page) {
    this.page = page;
  }

  /** What `read` makes of all elements that match. It runs in the page. */
  all(selector, read, ...values) {
    return this.page.evaluate(`(${read})([...document.querySelectorAll(${JSON.stringify(selector)})], ...${JSON.stringify(values)})`);
  }

  async texts(selector) {
    return (await this.all(selector, (found) => found.map((each) => each.innerText ?? each.textContent))).map(squeezed);
  }

  async text(selector) {
    const [first] = await this.texts(selector);
    assert.ok(first !== undefined, `nothing matches ${selector}`);
    return first;
  }

  count(selector) {
    return this.all(selector, (found) => found.length);
  }

  /** The cells of the rows that are in sight, without those that hold links. */
  rows(within) {
    return this.all(`${within} tbody tr`, (rows) => rows.map((row) => [...row.querySelectorAll("td:not(.leads, .bar)")].map((cell) => cell.textContent.trim())));
  }

  async names(within) {
    return (await this.rows(within)).map(([name]) => name);
  }

  /** The first control of that name, in a row that holds the text `row` if one is given. */
  async control(name, within = "body", row = "") {
    const handle = await this.page.evaluateHandle((name, within, row) => {
      const controls = [...document.querySelectorAll(`${within} :is(a, button, summary, input, select, [tabindex])`)];
      return controls.find((each) => (each.getAttribute("aria-label") ?? (each.querySelector("span") ?? each).textContent) === name
        && (!row || each.closest("tr, dd")?.textContent.includes(row)));
    }, name, within, row);
    assert.ok(handle.asElement(), `no control "${name}" in ${within} ${row}`);
    return handle;
  }

  async press(name, within, row) {
    const handle = await this.control(name, within, row);
    await this.page.mouse.click(...(await handle.evaluate(pixelOf, [0.5, 0.5])));
  }

  /** Moves the keyboard's focus to a control, and presses a key there. */
  async key(key, name, within, row) {
    if (name) await (await this.control(name, within, row)).evaluate((each) => each.focus());
    await this.page.keyboard.press(key);
  }

  focused() {
    return this.page.evaluate(() => document.activeElement.getAttribute("aria-label") ?? document.activeElement.textContent);
  }

  /** Sets menus, sliders and search fields, by their names. */
  async choose(choices) {
    for (const [name, value] of Object.entries(choices)) {
      const took = await this.all(`:is(select, input)${labelled(name)}`, ([control], value) => {
        control.focus();
        control.value = value;
        const { value: took } = control;
        for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
        return took;
      }, value);
      assert.equal(took, value, name);
    }
  }

  chosen(name) {
    return this.all(`:is(select, input)${labelled(name)}`, ([control]) => control.value);
  }

  options(name) {
    return this.all(`select${labelled(name)} option`, (options) => options.map((option) => option.textContent));
  }

  tab(title) {
    return this.press(title, "nav");
  }

  openTab() {
    return this.text("nav [aria-current]");
  }

  /** Places are shares of an element, from its top left corner. */
  pixel(selector, place = [0.5, 0.5], position = 0) {
    return this.page.evaluate(`(${pixelOf})([...document.querySelectorAll(${JSON.stringify(selector)})].at(${position}), ${JSON.stringify(place)})`);
  }

  async click(place, selector = ".surface") {
    await this.page.mouse.click(...(await this.pixel(selector, place)));
  }

  async drag(from, to, selector = ".surface") {
    await this.page.mouse.move(...(await this.pixel(selector, from)));
    await this.page.mouse.down();
    await this.page.mouse.move(...(await this.pixel(selector, to)), { steps: 2 });
    await this.page.mouse.up();
  }

  async tooltip(selector, position, place) {
    await this.page.mouse.move(...(await this.pixel(selector, place, position)));
    return this.text(".tooltip:not([hidden])");
  }

  async resize(width) {
    await this.page.setViewport({ width, height: 900 });
    await this.page.waitForFunction((width) => innerWidth === width, {}, width);
    await this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }

  /** The viewer writes the address at most every 100 ms, and timers fire in their order. */
  address() {
    return this.page.evaluate(() => new Promise((done) => setTimeout(() => done(location.href), 150)));
  }

  back() {
    return this.page.evaluate(() => new Promise((done) => {
      addEventListener("popstate", () => done(), { once: true });
      history.back();
    }));
  }

  /** Loads an address afresh, as a colleague would. */
  async visit(address) {
    await this.page.goto("about:blank");
    await this.page.goto(address);
  }
}

/** Runs in the page. It scrolls only if the element is out of sight, so that a drag's ends agree. */
function pixelOf(element, [x, y]) {
  const { top, bottom, right } = element.getBoundingClientRect();
  if (top < 50 || bottom > innerHeight - 50 || right > innerWidth - 50) element.scrollIntoView({ block: "center", inline: "nearest" });
  const box = element.getBoundingClientRect();
  return [Math.round(box.x + x * box.width), Math.round(box.y + y * box.height)];
}
