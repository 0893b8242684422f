import { closed, each, integer, list, object, ruleTable, string, strings } from "../tables.ts";

const fields = {
  todos: list(object({ content: string, rank: integer })),
  tags: strings,
  sort: object({ by: string }),
  env: { type: "object" },
};

ruleTable("flattened-keys", {
  untouched: [
    [object({ ...fields, "sort.by": string }), { "sort.by": "a" }],
    [object(fields, [], { additionalProperties: string }), { "sort.by": "a" }],
  ],
  fixed: [
    [
      { "todos[1].content": "b", "todos[0].content": "a", "todos[0].rank": "1" },
      { todos: [{ content: "a", rank: 1 }, { content: "b" }] },
    ],
    [{ "tags.0": "a", "tags.1": "b" }, { tags: ["a", "b"] }],
    [
      { "sort[by]": "a", tags: [] },
      { tags: [], sort: { by: "a" } },
    ],
  ].flatMap((row) => [object, closed].map((kind) => [kind(fields), ...row])),
  refused: each(closed(fields), [
    { "tags[1]": "a" },
    { "tags[0]": "a", "tags[2]": "c" },
    { "tags[0]": "a", "tags.0": "b" },
    { "tags[0]": "a", tags: ["b"] },
    { "todos[0]": {}, "todos[0].content": "a" },
    { "sort.other": "a" },
    { "env.a.b": "c" },
    { "env.0": "c" },
  ]),
});
