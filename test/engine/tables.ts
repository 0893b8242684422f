import { describe, expect, test } from "vitest";
import { repairToolCall } from "../../src/index.ts";

export const string = { type: "string" };
export const integer = { type: "integer" };
export const number = { type: "number" };
export const boolean = { type: "boolean" };
export const list = (items, more = {}) => ({ type: "array", items, ...more });
export const strings = list(string);
export const object = (properties, required = [], more = {}) => ({ type: "object", properties, required, ...more });
export const closed = (properties, required = []) => object(properties, required, { additionalProperties: false });
export const anyOf = (...branches) => ({ anyOf: branches });

export const textOf = (sent) => (typeof sent === "string" ? sent : JSON.stringify(sent));
export const check = (schema, sent, more = {}) => repairToolCall({ tool: "t", schema, arguments: sent, ...more });

/** Rows are `[schema, sent]`, and for `fixed` then the exact result. A string is raw text. */
export function ruleTable(rule, { untouched = [], fixed = [], refused = [] }, call = {}) {
  const titled = (rows) => rows.map((row) => [JSON.stringify(row[1]), ...row]);
  describe(rule, () => {
    test.for(titled(untouched))("leaves %s", ([, schema, sent]) => {
      expect(check(schema, sent, call)).toEqual({ status: "valid", arguments: textOf(sent), repairs: [] });
    });
    test.for(titled(fixed))("fixes %s", ([, schema, sent, result]) => {
      const outcome = check(schema, sent, call);
      expect(outcome).toMatchObject({ status: "repaired", arguments: textOf(result) });
      expect(outcome.repairs.map((repair) => repair.rule)).toContain(rule);
      expect(check(schema, outcome.arguments, call).status).toBe("valid");
      const withoutRule = check(schema, sent, { ...call, config: { ...call.config, disabledRules: [rule] } });
      expect(withoutRule.repairs.map((repair) => repair.rule)).not.toContain(rule);
    });
    test.for(titled(refused))("refuses %s", ([, schema, sent]) => {
      expect(check(schema, sent, call)).toMatchObject({ status: "rejected", arguments: textOf(sent), repairs: [] });
    });
  });
}

/** A table whose rows give one field's schema and value in place of a whole call's. */
export function fieldTable(rule, name, { untouched = [], fixed = [], refused = [] }, call = {}) {
  const inField = (rows) =>
    rows.map(([schema, ...values]) => [
      object({ [name]: schema }, [name]),
      ...values.map((value) => ({ [name]: value })),
    ]);
  ruleTable(rule, { untouched: inField(untouched), fixed: inField(fixed), refused: inField(refused) }, call);
}

export const each = (schema, values) => values.map((value) => [schema, value]);
