import { describe, expect, test } from "vitest";
import { compileSchema } from "../../src/engine/schema/compile.ts";
import { reviveValidator } from "../../src/engine/schema/runtime.ts";
import { anyOf, check, integer, list, object, string } from "./tables.ts";

const format = { enum: ["png", "jpeg"], default: "png" };
const definitions = { format, name: string, user: object({ id: string }, ["id"]) };
const ref = (name) => ({ $ref: `#/definitions/${name}` });
const kind = (name) => object({ kind: { const: name }, format }, ["kind", "format"]);

describe.for([undefined, "http://json-schema.org/draft-07/schema#"])("with $schema %s", ($schema) => {
  const whole = (schema) => ({ $schema, definitions, ...schema });

  test.for([
    [object({ format }, ["format"]), {}],
    [object({ v: { default: null } }, ["v"]), {}],
    [object({ format: ref("format") }, ["format"]), {}],
    [object({ v: { ...ref("name"), default: "a" } }, ["v"]), {}],
    [object({ format: { allOf: [ref("format")] } }, ["format"]), {}],
    [{ allOf: [object({ format }), { required: ["format"] }] }, {}],
    [object({ rows: list(object({ format }, ["format"])) }), { rows: [{}] }],
    [object({ format, a: string }, [], { dependencies: { a: ["format"] } }), { a: "x" }],
    [{ oneOf: [kind("a"), kind("b")] }, { kind: "b" }],
    [object({ format, a: string }, [], { oneOf: [{ required: ["format"] }, { required: ["a"] }] }), { a: "x" }],
    [object({ format }, [], { not: object({ format }, ["format"]) }), {}],
  ])("a default stands in for a field in %j", ([schema, sent]) => {
    expect(check(whole(schema), sent).status).toBe("valid");
  });

  test("a field without a default is still required, and alone is named", () => {
    const outcome = check(whole(object({ format, name: string }, ["format", "name"])), {});
    expect(outcome.problems).toEqual([{ kind: "missing", path: "/name" }]);
  });

  test.for([
    ref("user"),
    { allOf: [ref("user")] },
    anyOf(string, integer),
    { oneOf: [string] },
    { enum: ["a"] },
    { ...string, const: "a" },
  ])("nullable beside %j allows null, and nothing more", (inner) => {
    const schema = whole(object({ v: { ...inner, nullable: true }, n: integer }));
    expect(check(schema, { v: null }).status).toBe("valid");
    expect(check(schema, { v: null, n: "1" }).arguments).toBe('{"v":null,"n":1}');
    expect(check(schema, { v: null, n: "x" }).problems).toEqual([{ kind: "type", path: "/n" }]);
    expect(check(schema, { v: 1.5 }).status).toBe("rejected");
    expect(reviveValidator(compileSchema(schema).sourceAt(""))({ v: null })).toBe(true);
  });

  test("only the old drafts ignore keywords beside a $ref", () => {
    const schema = whole(object({ v: { ...ref("name"), type: "integer" } }));
    expect(check(schema, { v: "a" }).status).toBe($schema ? "valid" : "rejected");
  });
});
