// Starts a headless browser for the scripts that browsertest.Run runs.
import { createRequire } from "node:module";
import { resolve } from "node:path";

/** Loads the npm packages, which are installed outside the checkout. */
export const packages = createRequire(resolve(process.env.AGENTFSM_TEST_FRONTEND ?? "", "package.json"));

/** The executable of Firefox, if that is to be used in place of Chromium. */
export const firefoxPath = process.env.AGENTFSM_TEST_FIREFOX;

function launch() {
  /** @type {typeof import("playwright-core")} */
  const { chromium, firefox } = packages("playwright-core");
  if (firefoxPath) {
    // This channel drives a Firefox as it is released, over WebDriver BiDi.
    return firefox.launch({
      channel: "moz-firefox",
      executablePath: firefoxPath,
      firefoxUserPrefs: {
        "app.update.enabled": false,
        "datareporting.policy.dataSubmissionEnabled": false,
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "toolkit.telemetry.enabled": false,
      },
    });
  }
  return chromium.launch({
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
}

/** @param {(page: import("playwright-core").Page) => Promise<void>} use */
export async function withPage(use) {
  const browser = await launch();
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, locale: "en-US" });
    page.setDefaultTimeout(60_000);
    await use(page);
  } finally {
    await browser.close();
  }
}
