// Uses the list of runs.
import assert from "node:assert/strict";
import { back, file, shows, stage, topOf, visit } from "./stage.mjs";

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page */
export async function listsThousands(page) {
  await visit(page, stage.thousands);
  await shows(page, ".list [role=status]", "1,200 runs, 2 with findings");
  await page.getByRole("button", { name: "Show more" }).click();
  assert.equal(await page.locator("tbody tr").count(), 200);
  await page.fill("[name=q]", "trial >= 9 trial<100 finished");
  await shows(page, ".list [role=status]", "91 of 1,200 runs");
  await page.selectOption("[name=column]", "trial");
  await page.getByRole("button", { name: "trial" }).click();
  await page.keyboard.press("Enter");
  assert.equal(await page.locator("td.meta").first().textContent(), "99");
  await page.fill("[name=q]", "");
  await page.selectOption("[name=finding]", "loop halt");
  await shows(page, ".list [role=status]", "1 of 1,200 runs");
}

/** @param {Page} page */
export async function returnsToTheSameRow(page) {
  await visit(page, stage.thousands);
  await page.getByRole("button", { name: "Show more" }).click();
  const link = page.getByRole("link", { name: "finished.jsonl #150", exact: true });
  await link.scrollIntoViewIfNeeded();
  const top = await topOf(link);
  await link.click();
  await page.locator(".edges a").last().click();
  await shows(page, "output", "DONE");
  await page.keyboard.press("ArrowUp");
  await back(page);
  await shows(page, "a:focus", "finished.jsonl #150");
  assert.ok(Math.abs((await topOf(link)) - top) <= 1);
}

/** @param {Page} page */
export async function ranksAsReplayDoes(page) {
  await visit(page, stage.odd);
  await shows(page, "tbody tr:first-child", "odd.jsonl #3");
  assert.equal(await page.locator("td.saved").first().textContent(), "5");
  await page.locator("td.saved").first().click();
  await shows(page, "h1:visible", "odd.jsonl #3");
}

/** @param {Page} page */
export async function understandsFiltersOrSaysSo(page) {
  await visit(page, stage.odd);
  for (const [filter = "", status = "", complaint = ""] of [
    ["tokens<99999", "1 of 5"],
    ["reward>=0", "2 of 5"],
    ["reward=null", "1 of 5"],
    ["saved>1", "1 of 5"],
    ['"a=b"', "0 of 5"],
    ["stpes>2", "5 runs", "stpes is neither a key of meta"],
    ["steps>many", "5 runs", "steps needs a number"],
    ["steps=>2", "5 runs", "=> is not one of"],
    ["steps>", "5 runs", "a value after it"],
    ['"open', "5 runs", "a quote is not closed"],
  ]) {
    await page.fill("[name=q]", filter);
    await shows(page, ".list [role=status]", new RegExp(`^${status}`));
    assert.match((await page.locator(".list [role=alert]").textContent()) ?? "", new RegExp(complaint || "^$"));
  }
}

/** @param {Page} page */
export async function findsWholePromptsAndFindings(page) {
  await visit(page, stage.large);
  for (const filter of ['"needle in it"', "loop", "halt"]) {
    await page.fill("[name=q]", "nothing-has-this");
    await shows(page, ".list [role=status]", "0 of 3 runs");
    await page.fill("[name=q]", filter);
    await shows(page, ".list [role=status]", "1 of 3 runs");
  }
}

/** @param {Page} page */
export async function listsTheRunsOnAnEdge(page) {
  for (const url of [stage.few, file]) {
    await visit(page, url);
    await page.locator(".flow summary").click();
    await page.getByRole("link", { name: "grep → grep" }).locator("text").click();
    await shows(page, ".list [role=status]", "1 of 3 runs");
    await shows(page, "tbody", "looping.json");
    await visit(page, page.url());
    await shows(page, ".flow .current", "×7");
    await page.getByRole("link", { name: "Show all" }).click();
    await shows(page, ".list [role=status]", /^3 runs/);
  }
}
