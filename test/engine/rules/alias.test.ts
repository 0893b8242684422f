import { closed, each, integer, list, object, ruleTable, string } from "../tables.ts";

const read = closed({ file_path: string, limit: integer }, ["file_path"]);
const aliases = { t: { file_path: ["path", "file"], limit: ["n"], gone: ["old"] }, other: { file_path: ["name"] } };

ruleTable(
  "alias",
  {
    untouched: [
      [object({ file_path: string }), { path: "a" }],
      [object({ file_path: string }, ["file_path"]), { file_path: "a", path: "b" }],
    ],
    fixed: [
      [read, { n: "3", path: "a" }, { limit: 3, file_path: "a" }],
      [object({ file_path: string, limit: integer }, ["file_path"]), { path: "a", n: 3 }, { file_path: "a", limit: 3 }],
      [read, { input: { file: "a" } }, { file_path: "a" }],
      [object({ reads: list(read) }), { reads: [{ path: "a" }] }, { reads: [{ file_path: "a" }] }],
    ],
    refused: [
      ...each(read, [
        { name: "a" },
        { path: "a", file: "b" },
        { path: "a", file_path: "a" },
        { file_path: "a", old: 1 },
      ]),
      [object({ file_path: string, path: string }, ["file_path"]), { path: "a" }],
    ],
  },
  { config: { aliases } },
);
