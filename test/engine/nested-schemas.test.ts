import { describe, expect, test } from "vitest";
import { anyOf, check, closed, integer, list, object, string, strings } from "./tables.ts";

const inner = closed({ id: integer, note: string, tags: strings, files: strings, none: strings, file_path: string }, [
  "id",
]);
const faulty = { id: "1", note: null, tags: '["a"]', files: "a", none: {}, path: "[f.md](http://f.md)</arg_value>" };
const mended = { id: 1, tags: ["a"], files: ["a"], none: [], file_path: "f.md" };
const call = { model: "glm-5", config: { aliases: { t: { file_path: ["path"] } } } };
const same = (value) => value;
const inList = (value) => [value];

const ROUTES = {
  "a property": [inner, same],
  "a list": [list(inner), inList],
  "a tuple": [{ type: "array", prefixItems: [inner] }, inList],
  "a draft-7 tuple": [{ type: "array", items: [inner] }, inList],
  "a map": [{ type: "object", additionalProperties: inner }, (value) => ({ "a/b~": value })],
  patternProperties: [{ type: "object", patternProperties: { "^x": inner } }, (value) => ({ x1: value })],
  $ref: [{ $ref: "#/$defs/in%20ner" }, same],
  $anchor: [{ $ref: "#inner" }, same],
  allOf: [{ allOf: [{ type: "object" }, { $ref: "#inner" }] }, same],
  anyOf: [anyOf({ type: "null" }, closed({ other: string }, ["other"]), inner), same],
  oneOf: [{ oneOf: [list({ $ref: "#inner" }), strings] }, inList],
  recursion: [anyOf({ $ref: "#" }, inner), (value) => ({ v: { v: value } })],
};

test.for(Object.keys(ROUTES))("the rules reach through %s", (name) => {
  const [v, wrap] = ROUTES[name];
  const schema = closed({ v }, ["v"]);
  const outcome = check({ ...schema, $defs: { "in ner": { ...inner, $anchor: "inner" } } }, { v: wrap(faulty) }, call);
  expect(outcome).toMatchObject({ status: "repaired", arguments: JSON.stringify({ v: wrap(mended) }) });
  expect(new Set(outcome.repairs.map(({ rule }) => rule)).size).toBe(8);
});

test("a repair's path is a JSON Pointer", () => {
  const schema = object({ "a/b~": list(integer) });
  expect(check(schema, { "a/b~": [1, "2"] }).repairs).toEqual([{ rule: "quoted-scalar", path: "/a~1b~0/1" }]);
});

describe("unions", () => {
  const tagged = (kind, value) => object({ kind: { const: kind }, value }, ["kind"]);

  test("a fixed value picks the branch", () => {
    const schema = { oneOf: [tagged("one", integer), tagged("many", strings)] };
    expect(check(schema, { kind: "one", value: "3" }).arguments).toBe('{"kind":"one","value":3}');
    expect(check(schema, { kind: "many", value: "3" }).arguments).toBe('{"kind":"many","value":["3"]}');
  });

  test("two branches with different repairs are refused", () => {
    expect(check(anyOf(tagged("a", integer), tagged("a", strings)), { kind: "a", value: "3" }).status).toBe("rejected");
  });

  test("two branches with the same repair are one", () => {
    const schema = anyOf(tagged("a", integer), tagged("a", { type: "number" }));
    expect(check(schema, { kind: "a", value: "3" }).arguments).toBe('{"kind":"a","value":3}');
  });
});
