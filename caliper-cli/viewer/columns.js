// Unpacks the long tables of src/commands/report/columns.rs.

/**
 * @template {string} Name
 * @typedef {{rows: number, columns: Record<Name, string>}} Packed
 */

/**
 * @param {string} text
 * @param {number} rows
 */
function column(text, rows) {
  const bytes = atob(text);
  const values = new Float64Array(rows);
  for (let row = 0, at = 0, value = 0; row < rows; row += 1) {
    // Bit operators would cut the value to 32 bits, so only single bytes meet them.
    let byte = bytes.charCodeAt(at++);
    const isNegative = byte & 1;
    let size = (byte & 0x7f) >> 1;
    for (let scale = 64; byte & 0x80; scale *= 128) {
      byte = bytes.charCodeAt(at++);
      size += (byte & 0x7f) * scale;
    }
    value += isNegative ? -size - 1 : size;
    values[row] = value;
  }
  return values;
}

/**
 * @template {string} Name
 * @param {Packed<Name>} packed
 */
export function unpack({ rows, columns }) {
  const entries = Object.entries(columns).map(([name, text]) => [name, column(String(text), rows)]);
  return { rows, .../** @type {Record<Name, Float64Array>} */ (Object.fromEntries(entries)) };
}

/**
 * The first position from `first` to `end` whose value is above `limit`, or else `end`.
 * @param {Float64Array} ascending
 * @param {number} limit
 * @param {[first: number, end: number]} range
 */
export function firstAbove(ascending, limit, [first, end]) {
  while (first < end) {
    const middle = (first + end) >>> 1;
    if (ascending[middle] > limit) end = middle;
    else first = middle + 1;
  }
  return first;
}
