import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, expect, test } from "vitest";
import { printable } from "../../src/util/terminal.ts";
import { FAULT, HOSTILE_NAMES, SCHEMA, sandboxWith, transcript } from "../reports/support.ts";
import { write } from "../support/sandbox.ts";
import { launchChromium } from "./chromium.ts";

const browser = await launchChromium();
const mishaps = [];
afterAll(() => browser.close());
afterEach(() => expect(mishaps.splice(0)).toEqual([]));

async function open(sandbox, args = ["stats"], options = {}) {
  const file = join(sandbox.root, "report.html");
  expect((await sandbox.cli([...args, "--html", file])).status).toBe(0);
  const url = pathToFileURL(file).href;
  const page = await browser.newPage({ offline: true, ...options });
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (message) => message.type() === "error" && mishaps.push(message.text()));
  page.on("request", (request) => request.url() !== url && mishaps.push(request.url()));
  await page.goto(url);
  return page;
}

const visibleChart = (page) =>
  page.locator("canvas:visible").evaluate((canvas) => {
    const { data, options } = window.Chart.getChart(canvas);
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const lines = data.datasets.map(({ label, data: rates }) => [label, rates]);
    return { days: data.labels, lines, painted: pixels.some(Boolean), textColour: options.scales.x.ticks.color };
  });

const twoModels = () =>
  sandboxWith([
    FAULT,
    {},
    { ...FAULT, time: "2026-03-03T10:00:00.000Z" },
    {},
    {},
    { model: "kimi", status: "rejected", tool: "Bash", paths: ["/command"] },
  ]);

test("the first tab compares the models, with no network", async () => {
  const page = await open(twoModels());
  expect(await page.getByRole("tab").allTextContents()).toEqual(["All models", "glm-5", "kimi"]);
  expect(await visibleChart(page)).toMatchObject({
    days: ["2026-03-01", "2026-03-02", "2026-03-03"],
    lines: [
      ["glm-5", [25, null, 100]],
      ["kimi", [100, null, null]],
    ],
    painted: true,
  });
  expect(await page.locator("#rule-grid tr").allInnerTexts()).toEqual([
    "Model\toptional-null\t(no safe repair)",
    "glm-5\t40.0%\t–",
    "kimi\t–\t100.0%",
  ]);
});

test("a model's tab, by mouse or keys, has only its own figures", async () => {
  const page = await open(twoModels());
  await page.getByRole("tab", { name: "kimi" }).click();
  const shown = await page.getByRole("tabpanel").innerText();
  expect(shown).toContain("Bash\t/command\t1");
  expect(shown).not.toContain("Read");
  await page.keyboard.press("ArrowLeft");
  expect((await visibleChart(page)).lines).toEqual([["glm-5", [25, null, 100]]]);
});

test("page and chart follow light and dark", async () => {
  const page = await open(twoModels());
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const [lightPage, { textColour }] = [await background(), await visibleChart(page)];
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(lightPage);
  await expect.poll(async () => (await visibleChart(page)).textColour, { timeout: 30_000 }).not.toBe(textColour);
});

test("a phone does not scroll sideways", async () => {
  const page = await open(twoModels(), ["stats"], { viewport: { width: 360, height: 700 } });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
});

test("hostile names stay text", async () => {
  const sandbox = sandboxWith();
  for (const [index, name] of HOSTILE_NAMES.entries()) {
    const call = { name, input: { caption: "a" }, isError: true };
    const schemas = Object.fromEntries([[name, SCHEMA]]);
    write(
      join(sandbox.workspace, `${index}.jsonl`),
      transcript([call, call], { model: name, sessionId: name, schemas }),
    );
  }
  const page = await open(sandbox, ["scan", "."]);
  const names = HOSTILE_NAMES.map(printable).sort();
  expect((await page.getByRole("tab").allTextContents()).slice(1).sort()).toEqual(names);
  expect((await visibleChart(page)).lines.map(([label]) => label).sort()).toEqual(names);
  const loops = page.locator("section", { hasText: "Longest retry loops" }).locator("td:first-child");
  expect((await loops.allTextContents()).sort()).toEqual(names);
  expect(Object.keys(JSON.parse(await page.locator("pre").textContent()).aliases)).toEqual(HOSTILE_NAMES);
  expect([await page.locator("img").count(), await page.locator("script").count()]).toEqual([0, 2]);
});

test("a page of no data still opens", async () => {
  expect(await (await open(sandboxWith())).locator("p").first().textContent()).toBe("0 calls");
});
