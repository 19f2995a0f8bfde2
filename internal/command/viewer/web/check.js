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

/** @param {Schema} schema @param {Setting | undefined} value @param {string[]} path @returns {Fault[]} */
function faultsUnder(schema, value, path) {
  if (isBlock(value)) {
    return Object.entries(value).flatMap(([key, member]) => {
      const known = schema.properties && Object.hasOwn(schema.properties, key);
      const below = known ? schema.properties?.[key] : schema.additionalProperties;
      return typeof below === "object" ? faultsUnder(below, member, [...path, key]) : [];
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
  // A halt only follows a notice. If it is left alone, the server moves it along.
  const path = ["loop", "halt_after"];
  const least = Number(settingAt(values, ["loop", "notice_after"]));
  const checked = settingAt(changes, boot.served ? path : ["loop"]) !== undefined;
  const known = faults.some((fault) => fault.path[0] === "loop");
  if (checked && !known && Number(settingAt(values, path)) <= least) faults.push({ path, want: "above", least });
  return faults;
}
