import { expect, test } from "vitest";
import { checkArguments } from "../../src/engine/check-arguments.ts";
import { compileSchema } from "../../src/engine/schema/compile.ts";
import { policyFor } from "../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../src/state/config/settings.ts";
import { boolean, check, closed, integer, list, object, string } from "./tables.ts";

const fields = { path: string, offset: integer, rows: list(object({ id: string })), data: { type: "object" } };
const open = object(fields, ["path"]);
const dryRunAt = (path) => ({ kind: "unknown", path, dryRun: true });

test("a near miss passes, with a note", () => {
  expect(check(open, { path: "a", offsets: 3 })).toMatchObject({
    status: "valid",
    warnings: [{ kind: "unknown", path: "/offsets" }],
    message: expect.stringContaining('did you mean "offset"?'),
  });
});

test.for([
  [{ dry_run: true }, "/dry_run"],
  [{ "dry-run": "client" }, "/dry-run"],
  [{ preview: "true" }, "/preview"],
  [{ WhatIf: 1 }, "/WhatIf"],
  [{ rows: [{ simulate: true }] }, "/rows/0/simulate"],
  [{ options: { dryRun: true } }, "/options"],
])("%j asks for a dry run that it will not get", ([sent, path]) => {
  expect(check(open, { path: "a", ...sent })).toMatchObject({ status: "valid", warnings: [dryRunAt(path)] });
  expect(check(open, { path: 1, ...sent })).toMatchObject({ status: "repaired", warnings: [dryRunAt(path)] });
  expect(check(open, sent).problems).toEqual([expect.objectContaining({ kind: "missing" }), dryRunAt(path)]);
  const { problems, warnings } = check(closed(fields), sent);
  expect(problems ?? warnings).toEqual([dryRunAt(path)]);
});

test.for([
  { dry_run: false },
  { dryRun: "false" },
  { preview: "First lines" },
  { data: { dry_run: true } },
  { note: "x" },
])("%j passes in silence", (sent) => {
  expect(Object.keys(check(open, { path: "a", ...sent }))).toEqual(["status", "arguments", "repairs"]);
});

test("a spelling that cannot be mended does not spoil a call that passes", () => {
  const schema = object({ dryRun: boolean });
  expect(check(schema, { dry_run: "yes" })).toMatchObject({ status: "valid", warnings: [dryRunAt("/dry_run")] });
  expect(check(schema, { dry_run: true, dryRun: false }).warnings).toEqual([dryRunAt("/dry_run")]);
});

test("a rejected call carries its safe repairs", () => {
  expect(check(open, { offset: "3" })).toMatchObject({
    status: "rejected",
    arguments: '{"offset":"3"}',
    partial: { arguments: '{"offset":3}', repairs: [{ rule: "quoted-scalar", path: "/offset" }] },
  });
});

test("an ordinary valid call needs only the root's validator", () => {
  const schema = object({ ...fields, mode: { enum: ["a"] } });
  const asked = [];
  const at = (pointer) => asked.push(pointer) && compileSchema(schema).at(pointer);
  const text = JSON.stringify({ path: "a", mode: "a", rows: [{ id: "1" }], data: { any: 1 } });
  const policy = policyFor(DEFAULT_SETTINGS, "t", "qwen");
  expect(checkArguments({ tool: "t", arguments: text }, policy, { schema, at }).status).toBe("valid");
  expect(asked).toEqual([""]);
});
