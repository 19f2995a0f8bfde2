// Watches the run that browser_test.go writes, a part at a time.
import assert from "node:assert/strict";
import { copyFile } from "node:fs/promises";
import { back, shows, stage, topOf, visit } from "./stage.mjs";

/** @typedef {import("playwright-core").Page} Page */

const goOn = () => fetch(`${stage.live}/next`);

/** @param {Page} page */
export async function followsALiveRun(page) {
  await visit(page, stage.live);
  await shows(page, ".list [role=status]", "No run yet");
  await goOn();
  await page.locator(".live").getByRole("link", { name: "Look around." }).click();
  await shows(page, ".entry[aria-current]", /Step 9plan.+No result yet/);
  await shows(page, ".facts", "running");
  assert.match(page.url(), /#run=f00d$/);
  await page.getByAltText("map.png").waitFor();
  await page.waitForFunction(() => document.querySelector("img")?.naturalWidth === 3);

  // Someone who reads an earlier step keeps it, with what they have unfolded.
  const read = page.locator(".entry", { hasText: "Step 4" });
  await read.getByRole("button", { name: "Show all" }).click();
  const top = await topOf(read);
  await goOn();
  await copyFile("../../../fixtures/viewer/finished.json", `${stage.folder}/a.json`);
  await shows(page, ".sub-agent", "sub-agent waits for approval");
  await shows(page, ".findings .why", "sub-agent waits for approval");
  await shows(page, ".entry[aria-current]", /Step 4.+Fold/s);
  assert.equal(await topOf(read), top);

  // The link still names this run, although a file now comes before it.
  await page.reload();
  await shows(page, ".entry[aria-current]", "Step 4");
  await page.getByRole("link", { name: "Open the sub-agent's run" }).click();
  await shows(page, ".entry[aria-current]", "It waits for approval.");
  await goOn();
  await shows(page, ".findings h2", "1 finding, 1 denied call");
  await page.keyboard.press("n");
  await shows(page, ".entry[aria-current]", "Too risky.");
  await page.getByRole("link", { name: "call 10.1 of live.jsonl" }).click();
  await shows(page, ".entry[aria-current] .sub-agent", "sub-agent halted");
  await shows(page, ".entry", "asks to enter the phase ship");
  await shows(page, ".facts", "waits for approval");

  await page.getByRole("button", { name: "Follow" }).click();
  await goOn();
  await shows(page, ".entry[aria-current]", /Step 12ship.+All done/);
  await shows(page, ".phases", "plan→ship");
  assert.ok((await topOf(page.locator(".entry[aria-current]"))) < 800);
  await page.keyboard.press("Escape");
  await shows(page, "tbody tr:has-text('live.jsonl')", "sub-agent halted");
  await page.selectOption("[name=finding]", "denied");
  await shows(page, ".list [role=status]", "1 of 3 runs");
  await back(page);
  await shows(page, ".facts h1", "live.jsonl");
}
