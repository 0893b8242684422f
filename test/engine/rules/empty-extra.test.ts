import { closed, each, object, ruleTable, string } from "../tables.ts";

const fields = { path: string, assignee: { type: ["string", "null"] }, newText: string };

ruleTable("empty-extra", {
  untouched: [
    [object(fields), { path: "a", other: "" }],
    [{ type: "object" }, { "": "" }],
  ],
  fixed: [
    ...["", null, [], {}].map((other) => [closed(fields), { path: "a", other }, { path: "a" }]),
    [object({}), { "": "" }, {}],
  ],
  refused: [
    ...each(closed(fields), [
      { other: false },
      { other: 0 },
      { other: " " },
      { asignee: null },
      { dry_run: "" },
      { newText: "a", new_text: "" },
    ]),
    [closed(fields, ["newText"]), { replacement: "" }],
  ],
});
