import { anyOf, boolean, closed, each, integer, list, object, ruleTable, string } from "../tables.ts";

const fields = { filePath: string, dryRun: boolean, max_results: integer, "-C": integer, id: string };
const branch = (kind) => object({ kind: { const: kind }, dryRun: boolean }, ["kind"]);

ruleTable("key-spelling", {
  untouched: [
    [object({ userId: string, user_id: string }), { user_id: "a" }],
    [object(fields, [], { additionalProperties: string }), { file_path: "a" }],
    [object(fields, [], { patternProperties: { _: {} } }), { file_path: "a" }],
    [anyOf(object({ userId: string }), object({ user_id: string })), { user_id: "a" }],
    [object({ v: anyOf(object({ userId: string }), { type: "object" }) }), { v: { user_id: "a" } }],
  ],
  fixed: [
    ...["file_path", "FILE-PATH", "filepath", "File Path", " filePath\n", '"filePath"', "'file_path'"].flatMap((key) =>
      [object, closed].map((kind) => [kind(fields), { [key]: "a" }, { filePath: "a" }]),
    ),
    [object(fields), { dry_run: "true", maxResults: null }, { dryRun: true }],
    [object({ rows: list(object(fields)) }), { Rows: [{ ID: "a" }] }, { rows: [{ id: "a" }] }],
    [{ oneOf: [branch("a"), branch("b")] }, { kind: "b", dry_run: true }, { kind: "b", dryRun: true }],
    [{ $ref: "#/$defs/a", $defs: { a: object(fields) } }, { dry_run: true }, { dryRun: true }],
  ],
  refused: [
    ...each(closed(fields), [
      { file_path: "a", FilePath: "b" },
      { file_path: "a", filePath: "b" },
      { "-c": 1 },
      { _id: "a" },
      { filePaths: "a" },
    ]),
    [closed({ userId: string, user_id: string }), { userid: "a" }],
  ],
});
