// What a command prints, as src/output serialises it. Tables of the viewer's own have the same shape.

/**
 * @typedef {[text: string, value?: number | null, tone?: string | null, aside?: string]} Cell
 * @typedef {{cells: Cell[], link?: Link, depth?: number}} Row
 * @typedef {{name: string, title?: string | null, headings: Cell[], rows: Row[], all: number, footers: string[]}} Sheet
 * @typedef {{topic: string, needs_attention: boolean, lines: string[], link: Link | null}} Finding
 * @typedef {{subject: [file: string, facts: string] | null, findings: Finding[], sheets: Sheet[]}} Screen
 *
 * @typedef {object} Link
 * @property {string} [path]
 * @property {string} [function]
 * @property {string} [source]
 * @property {number[]} [ranks]
 * @property {[number, number]} [time]
 * @property {number} [task]
 * @property {string} [pick] A call or message, as the address names it.
 */

export {};
