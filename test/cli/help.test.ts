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
