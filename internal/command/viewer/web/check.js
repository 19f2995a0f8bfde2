// Checks the form's values against the schema, as a config file's would be.
import { isBlock, settingAt } from "./settings.js";
import { boot } from "./source.js";

const durationSyntax = /^\+?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$/;

/** Go's expressions have flags of their own, and no look-around or back-references. @param {string} pattern */
function isGoPattern(pattern) {
  const plain = pattern.replace(/\\Q.*?(\\E|$)|\\[^1-9]|\[\^?\]?(\\.|\[:\^?\w+:\]|[^\]])*\]/gs, "x");
  if (/\(\?<?[=!]|\\[1-9](?![0-7])|\[/.test(plain)) return false;
  try {
    new RegExp(plain.replace(/\(\?[imsU-]+\)/g, "").replace(/\(\?([imsU-]+:|P?<\w+>)/g, "("));
    return true;
  } catch {
    return false;
  }
}

/** @param {Schema | undefined} block @param {string} key */
function schemaOf(block, key) {
  const known = block?.properties && Object.hasOwn(block.properties, key);
  const schema = known ? block.properties?.[key] : block?.additionalProperties;
  return typeof schema === "object" ? schema : undefined;
}

/** Reports whether a key, or a block around it, does not apply under these values. @param {string[]} path @param {Settings} values */
export function isHidden(path, values) {
  let schema = boot.schemas.en;
  return path.some((key, depth) => {
    schema = schemaOf(schema, key);
    const conditions = Object.entries(schema?.condition ?? {});
    return conditions.some(([sibling, wanted]) => settingAt(values, [...path.slice(0, depth), sibling]) !== wanted);
  });
}

/** @param {Schema} schema @param {Setting | undefined} value @param {string[]} path @returns {Fault[]} */
function faultsUnder(schema, value, path) {
  if (isBlock(value)) {
    return Object.entries(value).flatMap(([key, member]) => {
      const below = schemaOf(schema, key);
      return below ? faultsUnder(below, member, [...path, key]) : [];
    });
  }
  if (schema.type === "integer" || schema.type === "number") {
    const least = schema.minimum ?? 0;
    const fits = typeof value === "number" && value >= least && (schema.type === "number" || Number.isInteger(value));
    return fits ? [] : [{ path, want: schema.type, least }];
  }
  if (schema.anyOf && !durationSyntax.test(String(value).trim())) return [{ path, want: "duration" }];
  if (schema.enum && !schema.enum.includes(String(value))) return [{ path, want: "choice" }];
  if (path.at(-1) === "done_pattern" && !isGoPattern(String(value))) return [{ path, want: "pattern" }];
  return [];
}

/** @param {Settings} changes @param {Settings} values the whole policy, with the changes @returns {Fault[]} */
export function faultsIn(changes, values) {
  const faults = faultsUnder(boot.schemas.en ?? {}, changes, []);
  // A halt only follows a notice.
  const path = ["loop", "halt_after"];
  const least = Number(settingAt(values, ["loop", "notice_after"]));
  const known = faults.some((fault) => fault.path[0] === "loop");
  if (!known && Number(settingAt(values, path)) <= least) faults.push({ path, want: "above", least });
  return faults;
}
