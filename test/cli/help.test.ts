import { expect, test } from "vitest";
import manifest from "../../package.json";
import { createSandbox } from "../support/sandbox.ts";

const { cli } = createSandbox();

async function commandsUnder(path) {
  const { status, stdout } = await cli([...path, "--help"]);
  expect([status, stdout], path.join(" ")).toEqual([0, expect.stringMatching(/Examples:\n.*tool-repair /)]);
  const listed = /^Commands:\n((?: {2}.*\n)+)/m.exec(stdout)?.[1] ?? "";
  const names = [...listed.matchAll(/^ {2}(\w+)/gm)].map(([, name]) => name).filter((name) => name !== "help");
  return [path.join(" "), ...(await Promise.all(names.map((name) => commandsUnder([...path, name])))).flat()];
}

test("every command has help with examples", async () => {
  expect(await commandsUnder([])).toEqual(expect.arrayContaining(["check", "doctor", "scan", "schemas add"]));
});

test("--version prints the package's", async () => {
  expect((await cli(["--version"])).stdout).toBe(`${manifest.version}\n`);
});

test.each([
  [["instal"], "unknown command 'instal' (Did you mean install?). See `tool-repair --help`."],
  [["proxy"], "required option '--upstream <url>' not specified. See `tool-repair proxy --help`."],
  [["schemas", "show"], "missing required argument 'tool'. See `tool-repair schemas show --help`."],
])("wrong usage %j points to the help of its command", async (args, message) => {
  expect(await cli(args)).toEqual({ status: 1, stdout: "", stderr: `tool-repair: ${message}\n` });
});
