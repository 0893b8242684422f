// The manual against the product. test/real-hosts/guides.test.ts follows its guides.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CONFIG_SCHEMA } from "../../src/state/config/settings.ts";
import { createSandbox, listFiles, ROOT, read } from "../support/sandbox.ts";

const PAGES = ["README.md", ...listFiles(join(ROOT, "docs")).map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith(".md"),
);
const found = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const anchorsIn = (path) =>
  found(read(path), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("the README's first command repairs a call, and prints what the README shows", async () => {
  const [, command, shown] = /dist\/tool-repair (.*) >\/dev\/null\n```\s+```text\n([^`]*)```/.exec(
    read(join(ROOT, "README.md")),
  );
  const { stdout, stderr } = await createSandbox().cli(command.split(" "), { cwd: ROOT });
  expect(stderr).toBe(shown);
  expect(JSON.parse(stdout).hookSpecificOutput.updatedInput).toEqual({ file_path: "/project/README.md", offset: 40 });
});

test.each(PAGES)("%s names only pages, headings and source files that exist", (page) => {
  const path = join(ROOT, page);
  const links = found(read(path), /(?:\]\(|src(?:set)?=")(?!https?:)([^)"]+)/g);
  const isBroken = (link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(target) || (anchor !== undefined && !anchorsIn(target).includes(anchor));
  };
  const sources = found(read(path), /`((?:cli|src|test|scripts|examples)\/[\w./-]*)`/g);
  expect([...links.filter(isBroken), ...sources.filter((source) => !existsSync(join(ROOT, source)))]).toEqual([]);
});

test("the reference names every setting and every rule", () => {
  const named = (...pages) => pages.flatMap((page) => found(read(join(ROOT, "docs/reference", page)), /`([\w$-]+)`/g));
  const { properties } = CONFIG_SCHEMA;
  expect(named("configuration.md")).toEqual(expect.arrayContaining(Object.keys(properties)));
  expect(named("rules.md", "replies.md")).toEqual(expect.arrayContaining(properties.disabledRules.items.enum));
});

test.each(["rules.md", "configuration.md"])("the settings that %s shows are accepted", async (page) => {
  const [config] = found(read(join(ROOT, "docs/reference", page)), /```json\n([^`]*)```/g);
  const sandbox = createSandbox();
  sandbox.configure(config);
  expect(await sandbox.cli(["config"])).toMatchObject({ status: 0, stderr: "" });
});
