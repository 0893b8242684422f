import { ownSchema } from "../../../src/hosts/pi/host.ts";
import { closed, each, integer, list, object, ruleTable, string } from "../tables.ts";

const TEXTS = { oldText: string, newText: string };
const editWith = (item) => object({ path: string, edits: list(item) }, ["path", "edits"]);
const open = editWith(object(TEXTS, ["oldText", "newText"]));
const one = { oldText: "a", newText: "b" };
const at = (path) => ({ path, ...one });
const playlist = object({ name: string, tracks: list(object({ id: integer })) }, ["name"]);
const batch = object({ owner: string, repo: integer, a: list(object(TEXTS)), b: list(object(TEXTS)) }, [
  "owner",
  "repo",
]);

for (const schema of [open, editWith(closed(TEXTS)), ownSchema("edit", open)])
  ruleTable("misplaced-field", {
    untouched: [[schema, { path: "a.ts", edits: [one] }]],
    fixed: [
      [schema, { edits: [at("a.ts")] }, { path: "a.ts", edits: [one] }],
      [schema, { edits: [at("a.ts"), at("a.ts")] }, { path: "a.ts", edits: [one, one] }],
      [schema, { edits: JSON.stringify([at("a.ts")]) }, { path: "a.ts", edits: [one] }],
    ],
    refused: each(schema, [
      { edits: [at("a.ts"), at("b.ts")] },
      { edits: [at("a.ts"), one] },
      { edits: [at("")] },
      { edits: [at(true)] },
      { edits: [] },
      { target: "b.ts", edits: [at("a.ts")] },
    ]),
  });

ruleTable("misplaced-field", {
  untouched: [[open, { path: "a.ts", edits: [at("b.ts")] }]],
  fixed: [
    [batch, { a: [{ owner: "me", repo: 1 }] }, { repo: 1, owner: "me", a: [{}] }],
    [object({ job: open }), { job: { edits: [at("a.ts")] } }, { job: { path: "a.ts", edits: [one] } }],
  ],
  refused: [
    [editWith(object({ path: string, ...TEXTS })), { edits: [at("a.ts")] }],
    [editWith({ type: "object" }), { edits: [at("a.ts")] }],
    [playlist, { tracks: [{ id: 1, name: "Help" }] }],
    [batch, { repo: 1, a: [{ owner: "me" }], b: [{ owner: "you" }] }],
    [batch, '{"owner":"me","a":[{"repo":1234567890123456789},{"repo":1234567890123456790}]}'],
  ],
});
