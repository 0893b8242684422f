import { describe, expect, test } from "vitest";
import { createSession } from "../../../src/index.ts";
import { anyOf, check, integer, list, object, ruleTable, string, strings } from "../tables.ts";

const nullable = { type: ["integer", "null"] };
const sent = { a: null };

ruleTable("optional-null", {
  untouched: [nullable, anyOf(integer, { type: "null" }), { enum: [1, null] }, { ...integer, nullable: true }, {}].map(
    (a) => [object({ a }), sent],
  ),
  fixed: [
    [object({ a: integer, b: nullable }), { a: null, b: null }, { b: null }],
    [object({ a: { enum: ["x"] } }), sent, {}],
    [object({ a: { ...integer, default: 5 } }), sent, {}],
    [object({ rows: list(object({ a: strings })) }), { rows: [sent, { a: [] }] }, { rows: [{}, { a: [] }] }],
    [
      object({ a: string, b: string }, [], { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
      { a: null, b: "x" },
      { b: "x" },
    ],
    // One branch fits as sent, so the other one's view of `b` does not count.
    [
      object({ a: string }, [], anyOf(object({ b: nullable }), object({ b: integer }))),
      { a: null, b: null },
      { b: null },
    ],
    [
      object(
        { mode: integer, a: {} },
        [],
        JSON.parse('{"if":{"properties":{"mode":{"const":1}}},"else":{"properties":{"a":{"type":"string"}}}}'),
      ),
      { mode: null, a: null },
      sent,
    ],
  ],
  refused: [
    [object({ a: integer }, ["a"]), sent],
    [{ allOf: [object({ a: integer }), { required: ["a"] }] }, sent],
    [object({ a: integer, b: integer }, [], { dependentRequired: { b: ["a"] } }), { a: null, b: 1 }],
    [object({ a: strings }), { a: ["x", null] }],
    [{ type: "object", additionalProperties: string }, sent],
  ],
});

ruleTable("optional-null", {
  fixed: [[object({ preview: string }), { preview: null }, {}]],
  refused: [[object({ dryRun: string }), { dryRun: null }]],
});

describe("a null that may be meant to clear a field", () => {
  const fields = { assignee: string, points: integer };
  const ticket = object({ key: string, ...fields, changes: object(fields) }, ["key"]);

  test.for([
    ["update_ticket", { key: "7", assignee: null }, ["/assignee"]],
    ["mcp__jira__patchIssue", { key: "7", assignee: null, points: null }, ["/assignee", "/points"]],
    ["TicketUpdate", { key: "7", changes: { assignee: null } }, ["/changes/assignee"]],
    ["update_ticket", { key: "7", points: "null" }, ["/points"]],
  ])("is left for %s to decide in %j", async ([tool, sent, paths]) => {
    expect(check(ticket, sent, { tool }).problems).toEqual(paths.map((path) => ({ kind: "value", path })));
    const decision = await createSession({ tools: [{ name: tool, schema: ticket }] }).beforeCall({ tool, input: sent });
    expect(decision.action).not.toBe("blocked");
    expect(decision.arguments).toContain(":null");
  });

  test("nor is an empty string dropped there", () => {
    expect(check(ticket, { key: "7", points: "" }, { tool: "update_ticket" }).status).toBe("rejected");
  });

  test.for([
    ["update_ticket", { key: "7", points: 3, assignee: null }],
    ["dispatch_ticket", { key: "7", assignee: null }],
    ["list_updates", { key: "7", assignee: null }],
    ["mcp__patch__get_ticket", { key: "7", assignee: null }],
  ])("is dropped for %s from %j", ([tool, sent]) => {
    expect(check(ticket, sent, { tool }).repairs).toEqual([{ rule: "optional-null", path: "/assignee" }]);
  });
});
