// Reads, changes and prints nested settings. Keys can be tools' names, so none is special.

/** @param {Setting | undefined} value @returns {value is Settings} */
export const isBlock = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {Setting | undefined} value @param {string[]} path @returns {Setting | undefined} */
export function settingAt(value, [key, ...rest]) {
  if (key === undefined) return value;
  return isBlock(value) && Object.hasOwn(value, key) ? settingAt(value[key], rest) : undefined;
}

/**
 * Returns a copy with a value set or, if it is undefined, removed with the blocks that it leaves empty.
 * @param {Setting | undefined} block @param {string[]} path @param {Setting | undefined} value
 * @returns {Setting | undefined}
 */
export function withSetting(block, [key, ...rest], value) {
  if (key === undefined) return value;
  const changed = { ...(isBlock(block) ? block : {}), [key]: withSetting(settingAt(block, [key]), rest, value) };
  const kept = Object.entries(changed).filter(([, member]) => member !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** @param {Settings} base @param {Settings} top @returns {Settings} */
export function overlay(base, top) {
  const laid = Object.entries(top).map(([key, value]) => {
    const under = settingAt(base, [key]);
    return [key, isBlock(under) && isBlock(value) ? overlay(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(laid) };
}

/** JSON is YAML, so all but a plain word is spelt as JSON. @param {Setting | undefined} value */
function yamlScalar(value) {
  const word = typeof value === "string" && /^(?!(true|false|null|yes|no|on|off|y|n)$)[a-z][\w-]*$/i.test(value);
  return word ? value : JSON.stringify(value);
}

/** @param {Settings} block @returns {string} */
export function toYAML(block, indent = "") {
  const lines = Object.entries(block).map(([key, value]) => {
    const nested = isBlock(value) && toYAML(value, `${indent}  `);
    return `${indent}${yamlScalar(key)}:${nested ? `\n${nested}` : ` ${yamlScalar(value)}\n`}`;
  });
  return lines.join("");
}

/** Returns undefined for what is no block of settings. @param {string} json which may be empty */
export function parseSettings(json) {
  try {
    const parsed = JSON.parse(json || "{}");
    return isBlock(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}
