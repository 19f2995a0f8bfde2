// Watches the run that browser_test.go writes, a part at a time.
import assert from "node:assert/strict";
import { copyFile, readFile, writeFile } from "node:fs/promises";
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
  assert.match(page.url(), /#run=.+live.jsonl$/);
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
  await shows(page, ".entry[aria-current]", /Step 4.+Fold/s);
  assert.equal(await topOf(read), top);

  // Back from the sub-agent, the reader is at its link again.
  const enter = page.getByRole("link", { name: "Open the sub-agent's run" });
  await enter.scrollIntoViewIfNeeded();
  const linkTop = await topOf(enter);
  await enter.click();
  await shows(page, ".entry[aria-current]", "It waits for approval.");
  await back(page);
  await shows(page, "a:focus", "Open the sub-agent's run");
  assert.equal(await topOf(enter), linkTop);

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
  await page.getByRole("button", { name: "Follow" }).waitFor({ state: "hidden" });
  await page.reload();
  await shows(page, "output", /Step 12.+finished with an answer$/);
  await page.keyboard.press("Escape");
  await shows(page, "tbody tr:has-text('live.jsonl')", "sub-agent halted");
  await page.selectOption("[name=finding]", "denied");
  await shows(page, ".list [role=status]", "1 of 3 runs");
  await back(page);
  await shows(page, ".facts h1", "live.jsonl");
}

/** It goes on from the test above. @param {Page} page */
export async function keepsFocusAndFileAsOthersChange(page) {
  const child = `${stage.folder}/f00d-10.1.jsonl`;
  const whole = await readFile(child, "utf8");
  await writeFile(child, `${whole.split("\n").slice(0, 3).join("\n")}\n`);
  await visit(page, stage.live);
  await page.getByRole("link", { name: "live.jsonl", exact: true }).click();
  await shows(page, ".sub-agent", "0 steps");
  const task = page.locator(".call", { hasText: "Take a risk." }).locator("dd").first();
  await page.getByRole("link", { name: "Open the sub-agent's run" }).focus();
  await task.evaluate((element) => getSelection()?.selectAllChildren(element));
  await writeFile(child, whole);
  await shows(page, ".sub-agent", "sub-agent halted");
  assert.equal(await page.evaluate(() => String(getSelection()).trim()), "Take a risk.");
  await shows(page, "a:focus", "Open the sub-agent's run");

  // A copy that comes first takes over no link, and the id alone no longer names a run.
  await copyFile(`${stage.folder}/live.jsonl`, `${stage.folder}/copy.jsonl`);
  const url = page.url();
  await visit(page, `${stage.live}/#run=f00d`);
  await shows(page, "#trouble", /Several files have the id f00d: .+copy.jsonl, .+live.jsonl/);
  await visit(page, url);
  await shows(page, ".facts h1", "live.jsonl");
  await shows(page, ".sub-agent", "sub-agent halted");
}

/** @param {Page} page */
export async function showsAResumedRunAsRunning(page) {
  const lines = (await readFile("../../../fixtures/v1/library.jsonl", "utf8")).split("\n");
  await writeFile(`${stage.folder}/cut.jsonl`, `${lines.slice(0, 3).join("\n")}\n`);
  await visit(page, stage.live);
  await shows(page, "tr:has-text('cut.jsonl')", "not running");
  await fetch(`${stage.live}/resume?cut.jsonl`);
  await shows(page, "tr:has-text('cut.jsonl')", "● running");
}
