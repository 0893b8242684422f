// What `install` has set up, looked at after the host has run.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { listFiles, ROOT, read } from "../../support/sandbox.ts";

export function wiring({ host, via, dialect, seesReplies, userSettings }, scene) {
  const bundledTable = join(ROOT, "src/hosts", dialect.schemaFile ?? `${host}/schemas.json`);

  test("the provider is sent no header of ours", () => {
    expect(Object.keys(scene.run.requests[0].headers).join()).not.toContain("tool-repair");
  });

  if (seesReplies && existsSync(bundledTable))
    test("the bundled table agrees with the host", () => {
      const bundled = JSON.parse(read(bundledTable));
      for (const { name, schema } of scene.run.requests[0].offered.filter((tool) => !tool.name.includes("demo"))) {
        expect(bundled[name].required ?? [], name).toEqual(schema.required ?? []);
        expect(Object.keys(bundled[name].properties)).toEqual(Object.keys(schema.properties));
      }
    });

  if (via !== "proxy")
    test("doctor is green, and after uninstall the settings are as before", async () => {
      const { sandbox } = scene;
      const { status, stdout } = await sandbox.cli(["doctor", "--json"]);
      expect(status, stdout).toBe(0);
      if (via === "plugin") expect(JSON.parse(stdout).checks.filter((check) => check.status !== "ok")).toEqual([]);
      expect((await sandbox.cli(["uninstall", host])).status).toBe(0);
      const settingsFile = join(sandbox.home, userSettings.path);
      expect(read(settingsFile)).toBe(userSettings.text);
      expect(listFiles(dirname(settingsFile)).filter((name) => /(?:^|\/)tool-repair(?:\.js)?$/.test(name))).toEqual([]);
    });
}
