// Uses the viewer as a person would. Each exported function is a test, and AGENTFSM_TEST_ONLY picks some by name.
import assert from "node:assert/strict";
import { withPage } from "../browsertest/browser.mjs";
import * as list from "./list.mjs";
import * as live from "./live.mjs";
import * as policy from "./policy.mjs";
import * as run from "./run.mjs";
import { file, stage } from "./stage.mjs";

const ours = [
  file,
  ...[stage.few, stage.thousands, stage.odd, stage.large, stage.ruled, stage.live].map((url) => `${url}/`),
];
const only = new RegExp(process.env.AGENTFSM_TEST_ONLY ?? "");

await withPage(async (page) => {
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  // The one policy that the server must refuse is logged as a 400.
  page.on("console", (line) => line.type() === "error" && !line.text().includes("400") && faults.push(line.text()));
  page.on("request", (request) => ours.some((url) => request.url().startsWith(url)) || faults.push(request.url()));
  for (const [name, test] of Object.entries({ ...run, ...list, ...policy, ...live })) {
    if (!only.test(name)) continue;
    await page.setViewportSize({ width: 1280, height: 800 });
    await test(page).catch((error) => faults.push(`${name}: ${error.stack}`));
  }
  assert.equal(faults.length, 0, faults.join("\n\n"));
});
