import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export function launchChromium() {
  const executablePath = process.env.CHROMIUM_PATH || NAMES.map((name) => Bun.which(name)).find(Boolean);
  if (!executablePath) throw new Error(`none of ${NAMES.join(", ")} is on PATH; install one or set CHROMIUM_PATH`);
  // Chromium's sandbox refuses to start as root.
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid?.() !== 0 });
}
