// Starts headless Chromium for the scripts that browsertest.Run runs.
import { createRequire } from "node:module";
import { resolve } from "node:path";

/** Loads the npm packages, which are installed outside the checkout. */
export const packages = createRequire(resolve(process.env.AGENTFSM_TEST_FRONTEND ?? "", "package.json"));

/** @param {(page: import("playwright-core").Page) => Promise<void>} use */
export async function withPage(use) {
  /** @type {typeof import("playwright-core")} */
  const { chromium } = packages("playwright-core");
  const browser = await chromium.launch({
    executablePath: process.env.AGENTFSM_TEST_CHROMIUM,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, locale: "en-US" });
    page.setDefaultTimeout(60_000);
    await use(page);
  } finally {
    await browser.close();
  }
}
