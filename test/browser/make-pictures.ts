// Makes the pictures in docs/images: npm run build && bun test/browser/make-pictures.ts
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { sixtyDays } from "../reports/seeded.ts";
import { sandboxWith } from "../reports/support.ts";
import { ROOT, removeSandboxes } from "../support/sandbox.ts";
import { launchChromium } from "./chromium.ts";

const sandbox = sandboxWith(sixtyDays());
const file = join(sandbox.root, "report.html");
console.log((await sandbox.cli(["stats", "--html", file])).stdout);
const browser = await launchChromium();
try {
  for (const colorScheme of ["light", "dark"]) {
    const page = await browser.newPage({ colorScheme, viewport: { width: 1180, height: 1500 } });
    await page.goto(`${pathToFileURL(file).href}#model=sample-model-a`);
    await page.locator("h1").evaluate((heading) => heading.append(" (invented sample data)"));
    await page.screenshot({ path: join(ROOT, `docs/images/stats-${colorScheme}.png`) });
  }
} finally {
  await browser.close();
  removeSandboxes();
}
