// Uses the policy form, also while the server is slow to answer.
import assert from "node:assert/strict";
import { firefoxPath } from "../browsertest/browser.mjs";
import { back, file, openRun, shows, stage, visit } from "./stage.mjs";

/** @typedef {import("playwright-core").Page} Page */

const threshold = '[name="repeated_tool_call_notice.threshold"]';
const enable = '[name="repeated_tool_call_notice.enable"]';
const looping = "#run=../../../fixtures/viewer/looping.json";

/** Tells the server what to do about its replies. @param {string} order */
const tell = (order) => fetch(`${stage.few}/${order}`);

/** @param {Page} page */
const openForm = (page) => page.getByRole("button", { name: "Policy" }).click();

/** @param {Page} page */
export async function replays(page) {
  await visit(page, `${stage.few}/${looping}&step=5&at=1`);
  await shows(page, ".entry[aria-current]", "level 2");
  assert.ok(await page.locator(threshold).isHidden());
  await page.getByRole("button", { name: "Policy" }).click();
  await page.fill(threshold, "4");
  await shows(page, ".entry[aria-current]", "level 1");
  await shows(page, ".findings .gone", "step 4▲ repeat notice, level 1");
  await shows(page, ".findings .new", "step 6▲ repeat notice, level 2");
  await shows(page, ".outcome", "Runs whose findings differ: 2 of 3");
  if (!firefoxPath) await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy as YAML" }).click();
  await shows(page, "button", "Copied");
  // Firefox would ask before it let the page read the clipboard.
  const copied = page.evaluate(
    (asks) => (asks ? String(getSelection()) : navigator.clipboard.readText()),
    !!firefoxPath,
  );
  assert.equal(await copied, "repeated_tool_call_notice:\n  threshold: 4\n");

  await page.uncheck(enable);
  await page.locator(threshold).waitFor({ state: "hidden" });
  await shows(page, ".findings h2", "No findings");
  await page.getByRole("button", { name: "Reset" }).click();
  await shows(page, ".entry[aria-current]", "level 2");
  assert.equal(await page.inputValue(threshold), "3");

  await page.locator("summary", { hasText: "Tools" }).click();
  await page.getByRole("textbox", { name: "Name" }).fill("grep");
  await page.keyboard.press("Enter");
  await page.check('[name="tools.grep.polling"]');
  await shows(page, ".findings h2", "No findings");
  await page.fill('[name="tools.grep.timeout"]', "soon");
  await shows(page, ".outcome .problem", "tools.grep.timeout");
}

/** @param {Page} page */
export async function keepsAChangeWhenARunIsOpenedMeanwhile(page) {
  await visit(page, stage.few);
  await openForm(page);
  await tell("hold?threshold");
  await page.fill(threshold, "6");
  await tell("held");
  await shows(page, "#policy-state", "Replaying…");
  await page.getByRole("link", { name: "looping.json" }).click();
  await tell("held");
  await tell("release");
  await shows(page, ".findings li:not(:has(.gone))", "step 7▲ repeat notice, level 1");
  assert.equal(await page.inputValue(threshold), "6");
  assert.match(page.url(), /threshold/);

  // Back leaves the run, and not the policy.
  await page.fill(threshold, "7");
  await back(page);
  await shows(page, "tbody tr:has-text('looping.json')", "repeat notice ×2");
  assert.equal(await page.inputValue(threshold), "7");
  assert.match(page.url(), /threshold%22%3A7/);

  // A link that is pasted brings its own, also to the field that has the focus.
  await page.focus(threshold);
  await page.evaluate(() => location.assign('#policy={"repeated_tool_call_notice":{"threshold":8}}'));
  await shows(page, "#policy pre", "threshold: 8");
  assert.equal(await page.inputValue(threshold), "8");
}

/** @param {Page} page */
export async function showsTheLaterOfTwoChanges(page) {
  await openRun(page, stage.few, "looping.json");
  await openForm(page);
  await tell("hold?enable%22%3Afalse");
  await page.uncheck(enable);
  await tell("held");
  await page.check(enable);
  await shows(page, ".outcome", "Runs whose findings differ: 0 of 3");
  await tell("release");
  await page.waitForTimeout(300);
  assert.equal(await page.locator(".findings h2").textContent(), "7 findings");
}

/** @param {Page} page */
export async function saysWhichPolicyIsShownAfterARefusal(page) {
  await openRun(page, stage.few, "looping.json");
  await openForm(page);
  await page.fill(threshold, "1-2");
  await shows(page, ".outcome", /threshold must be a whole number, 1 or more.+without any change of yours/);
  await page.fill(threshold, "6");
  await shows(page, "#policy-state", "Changed policy");
  await page.fill(threshold, "6x");
  await page.locator(threshold).blur();
  await shows(page, ".outcome", "still shown under the policy below");
  await shows(page, "#policy pre", /threshold: 6\n$/);
  await shows(page, "#policy-state", "Change not applied");
  assert.equal(await page.inputValue(threshold), "6x");
  assert.equal(await page.getAttribute(threshold, "aria-invalid"), "true");

  await visit(page, `${stage.few}/${looping}&policy={"budget":{"stesp":1}}`);
  await shows(page, ".outcome", /✕ budget.stesp.+without any change of yours/);
  await shows(page, ".findings h2", "7 findings");
}

/** @param {Page} page */
export async function speaksItsLanguage(page) {
  await visit(page, stage.few);
  await openForm(page);
  await page.selectOption("[name=language]", "ru");
  await shows(page, "#policy-state", "Политика изменена");
  assert.equal(await page.inputValue("[name=language]"), "ru");
  await page.locator("details:has([name='budget.tokens']) > summary").click();
  await page.fill("[name='budget.tokens']", "100");
  await shows(page, ".outcome", "budget.tokens не действует в запусках (3 из 3)");
  await page.fill(threshold, "0");
  await shows(page, ".outcome", "нужно целое число не меньше 1");
  await page.selectOption("[name=language]", "en");
  await shows(page, ".outcome", "must be a whole number");
  assert.equal(await page.inputValue("[name=language]"), "en");
}

/** @param {Page} page */
export async function writesConfigInFile(page) {
  await visit(page, `${file}${looping}`);
  await page.getByRole("button", { name: "Policy" }).click();
  await shows(page, "#policy", "This file cannot replay");
  await page.fill(threshold, "5");
  await page.selectOption("[name=language]", "zh-CN");
  await shows(page, "label", "阈值");
  await page.selectOption("[name=language]", "ru");
  await shows(page, "label", "Порог");
  await shows(page, "#policy pre", "threshold: 5 language: ru");
  await shows(page, ".findings li:first-child", "step 4");

  await page.selectOption("[name=language]", "en");
  await page.locator("#policy details").evaluateAll((all) => all.map((details) => details.setAttribute("open", "")));
  for (const [key = "", bad = "", complaint = "", good = ""] of [
    ["budget.steps", "-1", "must be a whole number, 0 or more", "0"],
    ["nudge.max", "1.5", "must be a whole number", "1"],
    ["budget.time", "soon", "must be a duration", "1h30m"],
    ["loop.halt_after", "3", "must be above loop.notice_after, which is 3", "4"],
    ["nudge.done_pattern", "(done", "must be a Go regular expression", "(?i)[(]done\\b"],
  ]) {
    await page.fill(`[name="${key}"]`, bad);
    await shows(page, ".outcome", `${key} ${complaint}`);
    assert.doesNotMatch(await page.innerText("#policy pre"), new RegExp(`${key.split(".")[1]}:`));
    await page.fill(`[name="${key}"]`, good);
    await shows(page, "#policy pre", `${key.split(".")[1]}:`);
  }
  await page.fill("[name='budget.cost']", "2");
  await shows(page, ".outcome", "budget.cost cannot act without budget.prices");
}

/** @param {Page} page */
export async function appliesWhatIsGoodAlikeServedAndInAFile(page) {
  for (const url of [`${stage.few}/`, file]) {
    await visit(page, `${url}${looping}`);
    await openForm(page);
    await page.locator("#policy details").evaluateAll((all) => all.map((details) => details.setAttribute("open", "")));

    // A bad value follows a good one before the page has asked the server.
    await page.locator(threshold).evaluate((/** @type {HTMLInputElement} */ field) => {
      for (const value of ["6", "6x"]) {
        field.value = value;
        field.dispatchEvent(new Event("input"));
      }
    });
    await shows(page, "#policy pre", /threshold: 6\n$/);
    if (url !== file) await shows(page, ".findings li:not(:has(.gone))", "step 7▲ repeat notice, level 1");
    await page.fill('[name="loop.notice_after"]', "9");
    await shows(page, "#policy pre", /threshold: 6\nloop:\n {2}notice_after: 9\n$/);
    assert.equal(await page.inputValue('[name="loop.halt_after"]'), "10");
    assert.doesNotMatch(await page.innerText(".outcome"), /must be above/);

    // Once its field is hidden, the bad value is no complaint.
    await page.uncheck(enable);
    await shows(page, "#policy pre", "enable: false");
    assert.doesNotMatch(await page.innerText(".outcome"), /whole number/);
    if (url !== file) await shows(page, ".findings h2", "No findings");
  }
}
