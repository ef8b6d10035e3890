/**
 * Makes a value for each key when it is first asked for.
 * @template {WeakKey} Key
 * @template Value
 * @param {(key: Key) => Value} make
 * @returns {(key: Key) => Value}
 */
export function remembered(make) {
  const known = new WeakMap();
  return (key) => (known.has(key) ? known : known.set(key, make(key))).get(key);
}
