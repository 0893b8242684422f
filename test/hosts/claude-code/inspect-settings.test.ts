import { join } from "node:path";
import { expect, test } from "vitest";
import { inspectSettings } from "../../../src/hosts/claude-code/install.ts";
import { createSandbox, write } from "../../support/sandbox.ts";

const group = [{ hooks: [{ type: "command", command: "tool-repair", args: ["check"] }] }];
const HOOKS = { hooks: { PreToolUse: group, PostToolBatch: group } };
const SKILLS = [{ source: "skills-dir" }];

/** The failures for the plugin, or else for hooks in the user's settings. Later managed objects are drop-in files. */
function failures(form, [first, ...dropIns], user = {}) {
  const { root } = createSandbox();
  write(join(root, "managed-settings.json"), first);
  for (const [index, settings] of dropIns.entries()) write(join(root, `managed-settings.d/${index}.json`), settings);
  const path = write(join(root, "settings.json"), { ...(form === "hooks" && HOOKS), ...user });
  return inspectSettings([path], root, form === "plugin").filter(({ status }) => status === "fail");
}

test.each([
  [[{ disableAllHooks: true }], ["plugin", "hooks"]],
  [
    [{}, { allowManagedHooksOnly: true }],
    ["plugin", "hooks"],
  ],
  [[{ allowManagedHooksOnly: true }, { allowManagedHooksOnly: false }], []],
  [[{ env: { TOOL_REPAIR_DISABLE: "1" } }], ["plugin", "hooks"]],
  [[{ strictPluginOnlyCustomization: ["hooks"] }], ["plugin", "hooks"]],
  [[{ strictPluginOnlyCustomization: ["skills"] }], ["plugin"]],
  [[{ strictKnownMarketplaces: [] }], ["plugin"]],
  [[{ strictKnownMarketplaces: SKILLS }, { strictKnownMarketplaces: [] }], []],
  [[{ blockedMarketplaces: SKILLS }], ["plugin"]],
])("the managed settings %j turn off %j", (managed, forms) => {
  expect(["plugin", "hooks"].filter((form) => failures(form, managed).length > 0)).toEqual(forms);
});

test("managed settings overrule the user's, where managed-only keys mean nothing", () => {
  expect(failures("hooks", [{ disableAllHooks: true }], { disableAllHooks: false })).toEqual([
    expect.objectContaining({ detail: expect.stringContaining("managed-settings.json") }),
  ]);
  expect(failures("hooks", [{}], { allowManagedHooksOnly: true })).toEqual([]);
});

test("hooks that are managed themselves still run", () => {
  expect(failures("neither", [{ ...HOOKS, allowManagedHooksOnly: true }])).toEqual([]);
});
