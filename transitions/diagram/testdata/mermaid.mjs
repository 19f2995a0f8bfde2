// Renders each FILE.mmd of a folder with Mermaid, and writes what it shows to FILE.mmd.txt.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packages, withPage } from "../../../internal/command/viewer/browsertest/browser.mjs";

const folder = process.argv[2] ?? ".";
await withPage(async (page) => {
  await page.addScriptTag({ path: packages.resolve("mermaid/dist/mermaid.min.js") });
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".mmd"))) {
    const path = join(folder, file);
    const shown = await page.evaluate(
      async (source) => {
        const { mermaid } = /** @type {any} */ (window);
        document.body.innerHTML = (await mermaid.render(`d${Date.now()}`, source)).svg;
        return [...document.querySelectorAll(".edgeLabel, .node")].map((label) => label.textContent).join("\n");
      },
      readFileSync(path, "utf8"),
    );
    writeFileSync(`${path}.txt`, shown);
  }
});
