import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, describe, expect, test } from "vitest";
import { printable } from "../../src/util/terminal.ts";
import { CROWD, crowdedRecords } from "../reports/sample-records.ts";
import { dateOf, LEAK_CHANGE, LINES, sixtyDays, story } from "../reports/seeded.ts";
import { FAULT, HOSTILE_NAMES, SCHEMA, sandboxWith, transcript } from "../reports/support.ts";
import { createSession, RECORD } from "../support/logs.ts";
import { write } from "../support/sandbox.ts";
import { launchChromium } from "./chromium.ts";

const browser = await launchChromium();
const mishaps = [];
afterAll(() => browser.close());
afterEach(() => expect(mishaps.splice(0)).toEqual([]));

async function newWindow(hasTouch) {
  const page = await browser.newPage({ offline: true, hasTouch });
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (message) => message.type() === "error" && mishaps.push(message.text()));
  page.on("request", (request) => !request.url().includes("/report.html?visit=") && mishaps.push(request.url()));
  return page;
}

// Opening a window costs more than most of these tests do, so they share two.
const windows = { mouse: await newWindow(false), touch: await newWindow(true) };
let visits = 0;

async function writeReport(sandbox, args = ["stats"]) {
  const file = join(sandbox.root, "report.html");
  expect((await sandbox.cli([...args, "--html", file])).status).toBe(0);
  return pathToFileURL(file).href;
}

async function visit(url, { viewport = { width: 1280, height: 720 }, hasTouch, colorScheme = "light" } = {}) {
  const page = hasTouch ? windows.touch : windows.mouse;
  await page.mouse.move(0, 0);
  await page.setViewportSize(viewport);
  await page.emulateMedia({ media: null, colorScheme });
  // Under an address that it has seen before, the browser would restore the scroll position.
  await page.goto(`${url}?visit=${++visits}`);
  return page;
}

const open = async (sandbox, args, device) => visit(await writeReport(sandbox, args), device);

const shownSection = (page, title) =>
  page.locator("section:visible", { has: page.getByRole("heading", { name: title }) });
const shownRows = (section) =>
  section
    .locator("tbody tr:visible")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
const shownText = (page) => page.locator("body").innerText();
const title = (page) => page.getByRole("heading", { level: 2 });

/** Whatever reaches past the window, or past the box that holds it. */
const cutOff = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll("html, section, h2, p, label, span, td, th, dd, canvas")]
      .filter((box) => box.checkVisibility())
      .filter((box) => box.scrollWidth > box.clientWidth + 1 || box.getBoundingClientRect().right > innerWidth)
      .map((box) => box.outerHTML.slice(0, 100)),
  );

const visibleChart = (page, heading = "Fault rate by day") =>
  shownSection(page, heading)
    .locator("canvas")
    .evaluate((canvas) => {
      const { data, options } = window.Chart.getChart(canvas);
      const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
      const lines = data.datasets.map(({ label, data: rates }) => [label, rates]);
      return {
        days: data.labels,
        lines,
        painted: pixels.some(Boolean),
        joinsGaps: Boolean(options.spanGaps),
        textColour: options.scales.x.ticks.color,
      };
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

test("the page compares the models, with no network", async () => {
  const page = await open(twoModels());
  expect(await visibleChart(page)).toMatchObject({
    days: ["2026-03-01", "2026-03-02", "2026-03-03"],
    lines: [
      ["glm-5", [25, null, 100]],
      ["kimi", [100, null, null]],
    ],
    painted: true,
    joinsGaps: false,
  });
  expect(await shownRows(shownSection(page, "share of each model"))).toEqual([
    ["glm-5", "~40.0%", "–"],
    ["kimi", "–", "~100.0%"],
  ]);
});

const SIXTY_DAYS = await writeReport(sandboxWith(sixtyDays()));
const CROWDED = await writeReport(sandboxWith([...crowdedRecords()]));
const focused = (page) => page.evaluate(() => [document.activeElement.tagName, document.activeElement.textContent]);

describe.each([
  ["a desktop", { viewport: { width: 1280, height: 800 } }],
  ["a phone", { viewport: { width: 320, height: 800 }, hasTouch: true }],
])("on %s", (_, device) => {
  const openCrowd = () => visit(CROWDED, device);

  test("the answer and the worst model come before any table, and nothing is cut off", async () => {
    const page = await openCrowd();
    const worst = page.locator("p:visible", { hasText: "Worst model" });
    expect(await worst.innerText()).toContain(`${CROWD.worst}, 34.0%`);
    expect(await shownText(page)).toMatch(/Not checked.*Fault rate.*Worst model.*By model/s);
    expect(await shownText(page)).toMatch(
      /Saved\n1,006\n.*Stopped\n148\nblocked, .*No repair\n0\nhad no.*Host refused\n0\nturned/s,
    );
    expect(await cutOff(page)).toEqual([]);
  });

  test("the chart starts with the highest rates, says what it leaves out, and adds it on request", async () => {
    const page = await openCrowd();
    const { lines } = await visibleChart(page);
    expect([lines.length, lines[0][0]]).toEqual([5, CROWD.worst]);
    expect(lines[0][1].slice(5, 26)).toEqual(Array(21).fill(null));
    expect(await shownText(page)).toContain("Showing 5 of 11 models");
    await shownSection(page, "Fault rate by day").getByRole("checkbox").last().check();
    expect((await visibleChart(page)).lines).toHaveLength(6);
  });

  test("a point's figures can be read whole", async () => {
    const page = await openCrowd();
    const canvas = page.locator("canvas:visible").first();
    const position = await canvas.evaluate((element) =>
      window.Chart.getChart(element).getDatasetMeta(0).data[0].getCenterPoint(),
    );
    await canvas[device.hasTouch ? "tap" : "hover"]({ position });
    await page.getByText(`2026-03-01 ${CROWD.worst}: 40.0% (4 of 10 checked)`).waitFor();
    expect(await cutOff(page)).toEqual([]);
  });

  test("a table says what it leaves out, and sorts all of its rows", async () => {
    const page = await openCrowd();
    const tools = shownSection(page, "By tool");
    expect(await tools.innerText()).toContain("Showing 10 of 150 rows");
    await tools.getByRole("button", { name: "Tool" }).click();
    expect((await shownRows(tools)).map(([name]) => name)).toEqual([...Array(10).keys()].map(CROWD.tool));
    await tools.getByRole("button", { name: "Show all" }).click();
    await tools.getByRole("button", { name: "Calls" }).press("Enter");
    const calls = (await shownRows(tools)).map(([, count]) => Number(count));
    expect([calls.length, calls]).toEqual([150, calls.toSorted((a, b) => b - a)]);
  });

  test("sixty days show what changed, at which provider, and in which kind", async () => {
    const { model, day } = LEAK_CHANGE;
    const page = await visit(SIXTY_DAYS, device);
    expect(await shownText(page)).toMatch(
      new RegExp(`${model} at south: leaked-call rose .* on ${dateOf(day)}.*--tool-call-parser`, "s"),
    );
    expect(await shownText(page)).toMatch(/Stalls: \d+ \(0.3%.*nudged, a call followed \d+.*Loops: \d+/s);
    expect(await cutOff(page)).toEqual([]);
    await page.getByRole("combobox").selectOption({ label: model });
    await page.getByRole("heading", { name: model }).waitFor();
    expect((await shownRows(shownSection(page, "By provider"))).map(([name]) => name)).toEqual(["south", "north"]);
    expect((await visibleChart(page)).lines.map(([label]) => label)).toEqual(["south", "north"]);
    const [[kind, rates]] = (await visibleChart(page, "Kinds of fault by day")).lines;
    expect([kind, rates.length]).toEqual(["leaked-call", 60]);
    expect(await cutOff(page)).toEqual([]);
  });

  test("a long name breaks only between its parts", async () => {
    const page = await openCrowd();
    const brokenWords = await page.evaluate(() =>
      [...document.querySelectorAll("article:not([hidden]) :is(td.name, td.name a, .legend span, .worst)")]
        .flatMap((box) => [...box.childNodes].filter((node) => node instanceof Text))
        .flatMap((node) =>
          [...node.data.matchAll(/[a-z]+/gi)].filter((word) => {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            return range.getClientRects().length > 1;
          }),
        ),
    );
    expect(brokenWords).toEqual([]);
  });

  test("in print, each chart has all its days within the paper, in dark on light", async () => {
    const page = await visit(SIXTY_DAYS, { ...device, colorScheme: "dark" });
    const { textColour: onScreen } = await visibleChart(page);
    await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
    await page.emulateMedia({ media: "print" });
    await page.setViewportSize({ width: 640, height: 900 });
    expect(await cutOff(page)).toEqual([]);
    const printed = await visibleChart(page);
    expect([printed.days.length, printed.painted, printed.textColour === onScreen]).toEqual([60, true, false]);
    await page.emulateMedia({ media: "screen" });
    await page.evaluate(() => dispatchEvent(new Event("afterprint")));
    expect((await visibleChart(page)).textColour).toBe(onScreen);
  });

  test("no two headings or cells overlap", async () => {
    const page = await visit(SIXTY_DAYS, device);
    const overlapping = await page.locator("tr:visible").evaluateAll((rows) =>
      rows.flatMap((row) => {
        const boxes = [...row.cells].map((cell) => {
          const range = new Range();
          range.selectNodeContents(cell);
          return range.getBoundingClientRect();
        });
        const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        return boxes.some((a) => boxes.some((b) => meet(a, b))) ? row.textContent : [];
      }),
    );
    expect(overlapping).toEqual([]);
  });

  test("Back and Forward return to the place that was left", async () => {
    const page = await openCrowd();
    const scrolled = () => page.evaluate(() => Math.round(scrollY));
    const link = shownSection(page, "share of each model").getByRole("link", { name: CROWD.worst });
    await link.scrollIntoViewIfNeeded();
    const place = await scrolled();
    expect(place).toBeGreaterThan(800);
    await link.press("Enter");
    await page.getByRole("heading", { name: CROWD.worst }).waitFor();
    expect(await scrolled()).toBe(0);
    await page.evaluate(() => scrollTo(0, 500));
    await page.goBack();
    await expect.poll(scrolled, { timeout: 30_000 }).toBe(place);
    expect(await link.evaluate((element) => element === document.activeElement)).toBe(true);
    await page.goForward();
    await expect.poll(scrolled, { timeout: 30_000 }).toBe(500);
  });

  test("--all leaves nothing out", async () => {
    const page = await open(sandboxWith([...crowdedRecords()]), ["stats", "--all"], device);
    expect((await visibleChart(page)).lines).toHaveLength(11);
    expect(await shownRows(shownSection(page, "By tool"))).toHaveLength(150);
    expect(await shownText(page)).not.toContain("Showing");
  });

  test("the items of a list count as one field", async () => {
    const [first] = await shownRows(shownSection(await openCrowd(), "By field"));
    expect(first).toEqual(["todo_write", "/todos/*/status", "292"]);
  });

  test("a model's panel names it, has only its figures, and outlasts a reload", async () => {
    const page = await openCrowd();
    await page.getByRole("link", { name: CROWD.worst }).first().click();
    await page.getByRole("heading", { name: CROWD.worst }).waitFor();
    await page.reload();
    expect(await title(page).innerText()).toBe(CROWD.worst);
    expect(await shownText(page)).toMatch(/^100 calls, .*34 faults in 100 checked calls/ms);
    expect(await shownText(page)).not.toMatch(/12,160|of all models/);
    expect((await visibleChart(page)).lines.map(([label]) => label)).toEqual([CROWD.worst]);
    expect(await cutOff(page)).toEqual([]);
    await page.goBack();
    await page.getByRole("heading", { name: "All models" }).waitFor();
  });

  test("a model whose calls were all unchecked has no rate, and a next step", async () => {
    const page = await openCrowd();
    expect((await shownRows(shownSection(page, "By model"))).at(-1).slice(0, 4)).toEqual([
      CROWD.unchecked,
      "60",
      "0",
      "n/a",
    ]);
    await page.getByRole("combobox").selectOption({ label: CROWD.unchecked });
    expect(await page.getByRole("note").innerText()).toContain("tool-repair schemas add");
    expect(await shownText(page)).not.toMatch(/\b0\.0%/);
  });

  test.each([
    ["no data", [], [], {}, "tool-repair install"],
    ["a filter that matches nothing", [{}], ["--model", "qwen"], {}, "The recorded models are glm-5."],
    ["an empty file", [], ["empty.jsonl"], {}, "No call is recorded in empty.jsonl."],
    ["recording off", [], [], { telemetry: false }, "config set telemetry true"],
    ["only unchecked calls", [{ status: "unchecked" }], [], {}, "tool-repair doctor"],
  ])("with %s there is no rate, and a next step", async (_, records, flags, config, step) => {
    const sandbox = sandboxWith(records);
    sandbox.configure(config);
    write(join(sandbox.workspace, "empty.jsonl"), "");
    const page = await open(sandbox, ["stats", ...flags], device);
    expect(await page.getByRole("note").innerText()).toContain(step);
    expect(await shownText(page)).not.toMatch(/Fault rate\n\d/);
    expect(await cutOff(page)).toEqual([]);
  });

  test("a page of real hook records tells what became of each call", async () => {
    const sandbox = sandboxWith();
    const session = createSession(sandbox.root, "claude-code");
    for (const input of [
      { label: "a", limit: null },
      { label: "b" },
      { limit: 1 },
      { label: "c", limit: {} },
      { label: "d" },
    ]) {
      const call = session.before(RECORD, input, { tool_use_id: "record:0" });
      const { answer } = await sandbox.check(call, ["--mode", "assist"]);
      const tool_response = answer?.permissionDecisionReason ?? "done";
      await sandbox.check(session.batch({ ...call, tool_response }), ["--mode", "assist"]);
    }
    const page = await open(sandbox, ["stats"], device);
    expect(await shownRows(shownSection(page, "By model"))).toEqual([["glm-5", "5", "~60.0%", "3", "1", "1", "1"]]);
    expect((await shownRows(shownSection(page, "By field")))[0]).toEqual([RECORD, "/limit", "2"]);
    expect(await cutOff(page)).toEqual([]);
  });
});

test("the keyboard's focus follows a change of view", async () => {
  const page = await visit(CROWDED);
  await page.getByRole("link", { name: CROWD.worst }).first().press("Enter");
  await expect.poll(() => focused(page), { timeout: 30_000 }).toEqual(["H2", CROWD.worst]);
  await page.getByRole("combobox").press("ArrowUp");
  await page.getByRole("heading", { name: "All models" }).waitFor();
  expect((await focused(page))[0]).toBe("SELECT");
  const tools = shownSection(page, "By tool");
  await tools.getByRole("button", { name: "Show all" }).press("Enter");
  expect(await focused(page)).toEqual(["TR", (await shownRows(tools))[10].join("")]);
});

test("a day's figures can be read with the keyboard, and in a table", async () => {
  const page = await open(twoModels());
  const card = shownSection(page, "Fault rate by day");
  const after = async (key) => {
    await card.getByRole("slider", { name: "Day" }).press(key);
    return (await card.getByRole("status").innerText()).split("\n");
  };
  expect(await after("End")).toEqual(["2026-03-03", "glm-5: 100.0% (1 of 1 checked)", "kimi: no checked calls"]);
  expect((await after("ArrowLeft"))[0]).toBe("2026-03-02");
  expect((await after("Home"))[1]).toBe("glm-5: 25.0% (1 of 4 checked)");
  expect((await shownRows(shownSection(page, /^By day/)))[1].slice(0, 3)).toEqual(["2026-03-01", "5", "~40.0%"]);
});

test("the model that got worse is on the first chart, although six others are worse still", async () => {
  const rate = (model, share) => story({ model, to: 12, shares: (day) => [[share(day), LINES.repaired("alias")]] });
  const others = [..."abcdef"].flatMap((model) => rate(model, () => 0.4));
  const drawn = async (share) =>
    (await visibleChart(await open(sandboxWith([...others, ...rate("z", share)])))).lines.map(([label]) => label);
  expect((await drawn((day) => (day < 6 ? 0.02 : 0.2)))[0]).toBe("z");
  expect(await drawn(() => 0.2)).not.toContain("z");
});

test("a link to a model that the report lacks lists those that it has", async () => {
  const page = await open(twoModels());
  expect(await shownText(page)).not.toContain("No such model");
  await page.evaluate(() => location.assign("#model=qwen"));
  await page.getByRole("heading", { name: "No such model" }).waitFor();
  await page.reload();
  expect(await page.getByRole("link").allInnerTexts()).toEqual(["all models", "glm-5", "kimi"]);
  await page.getByRole("link", { name: "kimi" }).click();
  await page.getByRole("heading", { name: "kimi" }).waitFor();
});

test("a PDF has every row, and a table's headings on each of its pages", async () => {
  const tools = [...Array(200).keys()].map((number) => `tool_${number}_x`);
  const page = await open(
    sandboxWith([...crowdedRecords()].map((line, index) => ({ ...line, tool: tools[index % 200] }))),
  );
  const { stdout } = Bun.spawnSync(["pdftotext", "-layout", "-", "-"], { stdin: await page.pdf({ format: "A4" }) });
  const pages = stdout.toString().split("\f");
  const withTools = pages.filter((text) => /^\s*tool_\d+_x +\d+ /m.test(text));
  expect(withTools.length).toBeGreaterThan(3);
  for (const text of withTools)
    expect(text).toMatch(/Tool +Calls +Checked +Fault rate +Faults.* Saved +Stopped +Let through/);
  for (const text of pages.filter((each) => /_x +\/limit/.test(each))) expect(text).toMatch(/Tool +Field +Faults/);
  expect(
    withTools
      .join("")
      .match(/tool_\d+_x(?= +\d)/g)
      .sort(),
  ).toEqual(tools.toSorted());
  expect(pages.join("")).not.toMatch(/Show all|of \d+ rows/);
});

test("rates are over checked calls, a single call tops no table, and kinds are explained", async () => {
  const page = await open(
    sandboxWith([
      FAULT,
      ...Array(19).fill({}),
      ...Array(80).fill({ status: "unchecked" }),
      { model: "rare", tool: "Bash", status: "rejected", problems: ["missing"] },
    ]),
  );
  const models = shownSection(page, "By model");
  const rates = async (section) => (await shownRows(section)).map(([name, , , rate]) => `${name} ${rate}`);
  expect(await rates(models)).toEqual(["glm-5 5.0%", "rare ~100.0%"]);
  expect((await visibleChart(page)).lines).toEqual([["glm-5", [5]]]);
  const tools = shownSection(page, "By tool");
  await tools.getByRole("button", { name: "Fault rate" }).click();
  expect(await rates(tools)).toEqual(["Read 5.0%", "Bash ~100.0%"]);
  expect((await shownRows(shownSection(page, "By kind"))).map((row) => row.slice(0, 2))).toEqual([
    ["(missing)", "a required field was missing"],
    ["optional-null", "a field came as null"],
  ]);
  expect(await shownText(page)).toContain("Not saved, though a safe repair exists: 1 call");
});

test("page and chart follow light and dark", async () => {
  const page = await open(twoModels());
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const [lightPage, { textColour }] = [await background(), await visibleChart(page)];
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(lightPage);
  await expect.poll(async () => (await visibleChart(page)).textColour, { timeout: 30_000 }).not.toBe(textColour);
});

test("hostile names stay text", async () => {
  const sandbox = sandboxWith();
  for (const [index, name] of HOSTILE_NAMES.entries()) {
    const call = { input: { caption: "a" }, isError: true };
    const schemas = { tag: { ...SCHEMA, properties: Object.fromEntries([[name, {}]]), required: [name] } };
    write(
      join(sandbox.workspace, `${index}.jsonl`),
      transcript([call, call], { model: name, sessionId: name, schemas }),
    );
  }
  const page = await open(sandbox, ["scan", "."]);
  const names = HOSTILE_NAMES.map(printable).sort();
  expect((await page.locator("option").allTextContents()).slice(1).sort()).toEqual(names);
  expect((await visibleChart(page)).lines.map(([label]) => label).sort()).toEqual(names);
  const loops = await shownRows(shownSection(page, "Longest retry loops"));
  expect(loops.map(([, , session]) => session).sort()).toEqual(names);
  expect(HOSTILE_NAMES).toEqual(
    expect.arrayContaining(Object.keys(JSON.parse(await page.locator("pre").textContent()).aliases.tag)),
  );
  for (const label of names) {
    await page.getByRole("combobox").selectOption({ label });
    await page.reload();
    expect(await title(page).textContent()).toBe(label);
  }
  expect([await page.locator("img").count(), await page.locator("script:not([type])").count()]).toEqual([0, 2]);
});
