import { anyOf, boolean, each, integer, object, ruleTable, string, strings } from "../tables.ts";

const state = { enum: ["open", "closed"] };
const optional = (schema, value) => [object({ v: schema }), { v: value }];

ruleTable("placeholder", {
  untouched: [optional(string, ""), optional(string, "null"), optional({ enum: ["", "a"] }, "")],
  fixed: [
    ...[integer, boolean, state, object({}), anyOf(integer, state)].map((schema) => optional(schema, "")),
    optional({ ...anyOf(integer, { type: "null" }), default: null }, ""),
    optional(state, "null"),
  ].map((row) => [...row, {}]),
  refused: [
    optional({ ...string, minLength: 1 }, ""),
    optional({ type: ["integer", "null"] }, ""),
    optional(strings, ""),
    optional(integer, " "),
    optional(state, "N/A"),
    ...each(object({ v: state }, ["v"]), [{ v: "" }, { v: "null" }]),
  ],
});

const purge = object({
  dryRun: boolean,
  what_if: state,
  preview: boolean,
  limit: integer,
  options: object({ noop: boolean }),
});

ruleTable("placeholder", {
  fixed: [
    [purge, { dryRun: true, limit: "" }, { dryRun: true }],
    [object({ preview_lines: integer }), { preview_lines: "" }, {}],
  ],
  refused: each(purge, [
    ...["", "null", "None", null].map((dryRun) => ({ dryRun })),
    { what_if: "null" },
    { preview: "" },
    { options: { noop: "" } },
  ]),
});
