// Reads single runs.
import assert from "node:assert/strict";
import { file, openRun, shows, stage, topOf, visit } from "./stage.mjs";

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page @param {string} url */
async function stepsThrough(page, url) {
  await visit(page, url);
  await shows(page, "tbody tr:first-child", "loop halt");
  await page.getByRole("link", { name: "looping.json" }).press("Enter");
  await shows(page, ".entry[aria-current]", "repeat notice, level 1");
  await shows(page, ".streak h2", "grep 8 times in a row, steps 2 to 9");
  for (const position of ["return: TOOL → WAIT", "call: WAIT → TPRE", "run: TPRE → TOOL"]) {
    await page.keyboard.press("ArrowRight");
    await shows(page, "output", position);
  }
  await shows(page, ".entry[aria-current] .verdict", "level 2");
  await shows(page, ".entry[aria-current] blockquote", "[SYSTEM NOTICE] grep has been called 4 times");
  assert.equal(await page.locator("svg .edge.current").getAttribute("data-edge"), "run");
  assert.equal(await page.locator("svg .state.current").getAttribute("data-state"), "TOOL");

  await visit(page, page.url());
  await shows(page, ".entry[aria-current]", "level 2");
  for (const [key = "", text = ""] of [
    ["n", "Step 6run"],
    ["p", "Step 5run"],
    ["ArrowUp", "Step 4call"],
    ["ArrowDown", "Step 5call"],
    ["ArrowLeft", "Step 4return"],
  ]) {
    await page.keyboard.press(key);
    await shows(page, "output", text);
  }
  assert.equal(await page.getByText("got 0, want 1290").count(), 0);
  await page.getByRole("button", { name: "Show all" }).click();
  await shows(page, ".result", "got 0, want 1290");
  await page.keyboard.press("Escape");
  await shows(page, "a:focus", "looping.json");
}

/** @param {Page} page @param {string} url */
async function keepsTextAsText(page, url) {
  const harmless = async () => {
    assert.equal(await page.locator("body img, main script").count(), 0);
    assert.equal(await page.evaluate(() => "hacked" in window), false);
  };
  await visit(page, url);
  await shows(page, "tbody a", "<img src=x");
  await harmless();
  await page.getByRole("link", { name: "<img" }).click();
  await shows(page, ".call code", 'a"b\\n</script><script>window.hacked=1</script>');
  await shows(page, ".call dd", "12345678901234567890");
  await shows(page, ".result", "<!--\\x1b[31m\\u202e");
  await harmless();
}

/** @param {Page} page */
export async function worksServedAndInAFile(page) {
  for (const url of [stage.few, file]) {
    await stepsThrough(page, url);
    await keepsTextAsText(page, url);
  }
}

/** @param {Page} page */
export async function keepsStateAndHaltInViewWhenNarrow(page) {
  await page.setViewportSize({ width: 390, height: 700 });
  await openRun(page, stage.few, "looping.json");
  await shows(page, ".legend", /WAIT.+TPRE.+TOOL.+DONE.+ERRS.+/);
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "ArrowUp", "ArrowUp"]) {
    await page.keyboard.press(key);
    await shows(page, "output", /→ TPREchecking its calls/);
    await shows(page, ".controls .why", "Halt at step 7: 5 replies repeated");
    const controls = await page.locator(".controls").boundingBox();
    const entry = await topOf(page.locator(".entry[aria-current]"));
    const { y = 0, height = 0 } = controls ?? {};
    assert.ok(y > 43 && entry >= y + height && entry < 700, `controls at ${y} and ${height} high, entry at ${entry}`);
  }
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

/** @param {Page} page */
export async function keepsThePlaceWhenFolding(page) {
  await openRun(page, stage.odd, "odd.jsonl #1");
  const toggle = page.locator(".result button").first();
  await toggle.click();
  await toggle.evaluate((button) => button.scrollIntoView({ block: "center" }));
  const top = await topOf(toggle);
  await toggle.click();
  await shows(page, ".result button", "Show all");
  assert.ok(Math.abs((await topOf(toggle)) - top) <= 1 || (await page.evaluate(() => scrollY)) === 0);
  assert.ok((await topOf(toggle)) > 100);
}

/** @param {Page} page */
export async function ordersRightToLeftText(page) {
  await openRun(page, stage.odd, "odd.jsonl #1");
  const [first = 0, last = 0] = await page.getByText("שלום").evaluate(({ firstChild: text }) =>
    [0, (text?.textContent?.length ?? 0) - 1].map((at) => {
      const range = new Range();
      if (text) range.setStart(text, at);
      if (text) range.setEnd(text, at + 1);
      return range.getBoundingClientRect().left;
    }),
  );
  assert.ok(last < first, "the question mark ends the sentence, on its left");
}

/** @param {Page} page */
export async function titlesBracketsOfParallelCalls(page) {
  await openRun(page, stage.odd, "odd.jsonl #0");
  const title = "grep 2 times in a row, steps 1 to 2; stat 2 times in a row, steps 2 to 3";
  assert.deepEqual(await page.locator(".streak h2").allTextContents(), [title]);
}

/** @param {Page} page */
export async function keepsThePlaceWhenTheFormOpens(page) {
  await page.setViewportSize({ width: 1000, height: 700 });
  await openRun(page, stage.few, "looping.json");
  await page.keyboard.press("n");
  const current = page.locator(".entry[aria-current]");
  const top = await topOf(current);
  // A locator's own click would scroll first, as no person does.
  await page.mouse.click(950, 22);
  await page.locator("#policy").waitFor();
  await page.keyboard.press("Escape");
  assert.ok(Math.abs((await topOf(current)) - top) < 60, `from ${top} to ${await topOf(current)}`);
}

/** @param {Page} page */
export async function saysThatAStepDoesNotExist(page) {
  await visit(page, `${stage.few}/#run=../../../fixtures/viewer/looping.json&step=99`);
  await shows(page, ".controls [role=alert]:visible", "This run has no step 99.");
  await page.keyboard.press("ArrowRight");
  await page.locator(".controls [role=alert]").waitFor({ state: "hidden" });
}

/** @param {Page} page */
export async function claimsChecksOnlyWhereThereWereSome(page) {
  await openRun(page, stage.few, "finished.json");
  await page.locator(".edges a").last().click();
  await shows(page, "output", /DONE.+answer$/);
  assert.doesNotMatch(await page.locator(".legend").innerText(), /check passed/);
  await openRun(page, stage.large, "checked.jsonl");
  await page.locator(".edges a").last().click();
  await shows(page, "output", "and every check passed");
}

/** @param {Page} page */
export async function laysOutOnlyWhatIsInViewOfALongLine(page) {
  await openRun(page, stage.large, "long.json");
  await page.getByRole("button", { name: "Show all 3,000,000" }).click();
  const blocks = await page.locator(".call .result .code").evaluate((text) => ({
    length: text.textContent.length,
    lazy: [...text.children].every((block) => getComputedStyle(block).contentVisibility === "auto"),
    longest: Math.max(...[...text.childNodes].map((block) => block.textContent?.length ?? 0)),
  }));
  assert.deepEqual(blocks, { length: 3_000_000, lazy: true, longest: 20_000 });
}

/** @param {Page} page */
export async function showsWhatDecidedARule(page) {
  await openRun(page, stage.ruled, "refunds.jsonl #1");
  await shows(page, ".entry[aria-current] .condition", 'when last("get_order").result.email != args.to');
  await shows(page, ".values", /"customer2@example.com" from call 1.1args.to"customer@example.com"/);
  await page.getByRole("link", { name: "call 1.1" }).click();
  await shows(page, ".entry[aria-current]", /Step 1.+get_order/);
}
