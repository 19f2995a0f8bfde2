// Uses the viewer as a person would. Its runs are a finished, a looping and a hostile one.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { withPage } from "../browsertest/browser.mjs";

/** @typedef {import("playwright-core").Page} Page */

const [served = "", thousands = "", path = ""] = process.argv.slice(2);
const file = pathToFileURL(path).href;
const threshold = '[name="repeated_tool_call_notice.threshold"]';
const enable = '[name="repeated_tool_call_notice.enable"]';

/** Waits until a part of the page holds a text. @param {Page} page @param {string} selector @param {string} text */
const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

/** @param {Page} page @param {string} url */
async function visit(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
}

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

/** @param {Page} page */
async function replays(page) {
  await visit(page, `${served}/#run=1&step=5&at=1`);
  await shows(page, ".entry[aria-current]", "level 2");
  assert.ok(await page.locator(threshold).isHidden());
  await page.getByRole("button", { name: "Policy" }).click();
  await page.fill(threshold, "4");
  await shows(page, ".entry[aria-current]", "level 1");
  await shows(page, ".findings .gone", "step 4▲ repeat notice, level 1");
  await shows(page, ".findings .new", "step 6▲ repeat notice, level 2");
  await shows(page, ".outcome", "Runs whose findings differ: 2 of 3");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy as YAML" }).click();
  await shows(page, "button", "Copied");
  assert.equal(
    await page.evaluate(() => navigator.clipboard.readText()),
    "repeated_tool_call_notice:\n  threshold: 4\n",
  );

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
async function writesConfigInFile(page) {
  await visit(page, `${file}#run=1`);
  await page.getByRole("button", { name: "Policy" }).click();
  await shows(page, "#policy", "This file cannot replay");
  await page.fill(threshold, "5");
  await page.selectOption("[name=language]", "zh-CN");
  await shows(page, "label", "阈值");
  await page.selectOption("[name=language]", "ru");
  await shows(page, "label", "Порог");
  await shows(page, "#policy pre", "threshold: 5 language: ru");
  await shows(page, ".findings li:first-child", "step 4");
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
async function listsThousands(page) {
  await visit(page, thousands);
  await shows(page, ".list [role=status]", "5,000 runs, 2 with findings");
  await page.getByRole("button", { name: "Show more" }).click();
  assert.equal(await page.locator("tbody tr").count(), 200);
  await page.fill("[name=q]", "trial >= 9 trial<100 finished");
  await shows(page, ".list [role=status]", "91 of 5,000 runs");
  await page.selectOption("[name=column]", "trial");
  await page.getByRole("button", { name: "trial" }).click();
  await page.keyboard.press("Enter");
  assert.equal(await page.locator("td.meta").first().textContent(), "99");
  await page.fill("[name=q]", "");
  await page.selectOption("[name=finding]", "loop halt");
  await shows(page, ".list [role=status]", "1 of 5,000 runs");
}

await withPage(async (page) => {
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  // The one policy that the server must refuse is logged as a 400.
  page.on("console", (line) => line.type() === "error" && !line.text().includes("400") && faults.push(line.text()));
  page.on("request", (request) => {
    if (![`${served}/`, `${thousands}/`, file].some((ours) => request.url().startsWith(ours)))
      faults.push(request.url());
  });
  try {
    for (const url of [served, file]) {
      await stepsThrough(page, url);
      await keepsTextAsText(page, url);
    }
    await replays(page);
    await writesConfigInFile(page);
    await listsThousands(page);
  } finally {
    assert.deepEqual(faults, []);
  }
});
