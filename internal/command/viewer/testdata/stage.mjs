// What the browser tests share: the servers that browser_test.go starts, and ways to look at a page.
import { pathToFileURL } from "node:url";

/** @typedef {import("playwright-core").Page} Page */

/** @type {Record<"few" | "file" | "thousands" | "odd" | "large" | "ruled" | "live" | "folder", string>} */
export const stage = JSON.parse(process.argv[2] ?? "{}");
export const file = pathToFileURL(stage.file).href;

/** Waits until a part of the page holds a text. @param {Page} page @param {string} selector @param {string | RegExp} text */
export const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

/** @param {Page} page @param {string} url */
export async function visit(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
}

/** @param {Page} page @param {string} url @param {string} name the run's in the list */
export async function openRun(page, url, name) {
  await visit(page, url);
  await page.getByRole("link", { name, exact: true }).click();
  await shows(page, ".facts h1", name);
}

/** Returns how far below the window's top an element stands. @param {import("playwright-core").Locator} locator */
export const topOf = (locator) => locator.evaluate((element) => Math.round(element.getBoundingClientRect().top));

/** Presses the browser's Back button. @param {Page} page */
export const back = (page) => page.evaluate(() => history.back());
