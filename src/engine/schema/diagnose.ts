// Explains why a call fails its schema, and warns of fields that the tool is likely to ignore.
import { typeOf } from "../../util/values.ts";
import { Refusal, tick } from "../errors.ts";
import { readCollection } from "../json/decode.ts";
import { childPointer, type JsonNode, nameAt, type ObjectNode } from "../json/tree.ts";
import { asksForDryRun, closestName, holdsDryRun, normaliseKey } from "../names.ts";
import { describeSchema, describeValue, truncatedList } from "../notes/describe.ts";
import type { Finding } from "../types.ts";
import { allowedValues, declaredNames, declares, type Subschema, type Subschemas } from "./subschema.ts";
import { findUnknownKeys, type UnknownKey } from "./unknown-keys.ts";
import type { SchemaView } from "./view.ts";

/** More findings than a message can show, but few enough that a huge invalid call is rejected quickly. */
const MAX_FINDINGS = 100;

/** For a string where the schema takes a list or object: why the JSON in it was not decoded. */
function syntaxHint(view: SchemaView, { value }: JsonNode, path: string, schemas: Subschemas): string {
  const takesCollection = view.takes(schemas, "array") || view.takes(schemas, "object");
  if (!takesCollection || typeof value !== "string" || !/^\s*[[{]/.test(value)) return "";
  try {
    readCollection(value, { name: nameAt(path), schemas, scope: "field" }, view);
  } catch (error) {
    if (error instanceof Refusal) return `. In that string, ${error.message}`;
  }
  return "";
}

/** For a list or object that fails as a whole, as with too few items: Ajv's own words. */
function validatorHint(view: SchemaView, { value }: JsonNode, schemas: Subschemas): string {
  const failing = schemas.map(({ pointer }) => view.validators.at(pointer)).find((validate) => !validate(value));
  return `. The validator says: ${failing?.errors?.at(-1)?.message ?? "does not fit"}`;
}

/** The branch of a union that the model evidently meant, judged by type, then fixed values, then required fields. */
function intendedBranch(view: SchemaView, node: JsonNode, union: Subschemas): Subschema | undefined {
  const partsOf = (branch: Subschema): Subschemas => view.appliedParts([branch], node.value);
  const members = node.kind === "object" ? node.members : [];
  const tests: ((branch: Subschema) => boolean)[] = [
    (branch) => view.takes([branch], typeOf(node.value)),
    (branch) =>
      members.every(([key, { value }]) =>
        view.appliedParts(view.property(partsOf(branch), key), value).every((subschema) => {
          const allowed = allowedValues(subschema);
          return allowed?.length !== 1 || allowed[0] === value;
        }),
      ),
    (branch) => view.neededNames(partsOf(branch)).every((name) => members.some(([key]) => key === name)),
  ];
  let branches = union;
  for (const test of tests) {
    branches = branches.filter(test);
    if (branches.length === 1) return branches[0];
  }
  return branches.find((branch) => view.accepts([branch], node.value));
}

/** The parts that apply to a value, with the intended branch of each union. */
function intendedParts(view: SchemaView, node: JsonNode, schemas: Subschemas): Subschemas {
  const parts = view.appliedParts(schemas, node.value);
  const union = view.undecidedUnion(parts);
  const branch = union && intendedBranch(view, node, union);
  return branch ? intendedParts(view, node, [...parts, branch]) : parts;
}

/**
 * Every field of an invalid call that fails, with what was sent and what the schema takes, and any dry-run field that
 * an open schema would let the tool ignore. `keptNulls` are the paths of nulls that may be meant to clear a field.
 */
export function diagnose(view: SchemaView, root: JsonNode, keptNulls: ReadonlySet<string>): Finding[] {
  const findings: Finding[] = [];

  function visitFields(node: ObjectNode, path: string, parts: Subschemas): void {
    const absent = declaredNames(parts).filter((name) => !Object.hasOwn(node.value, name));
    const undeclared = node.members.map(([key]) => key).filter((key) => !declares(parts, key));
    const missing = view.missingNames(parts, node.value);
    for (const name of missing) {
      const near = closestName(name, undeclared.slice(0, MAX_FINDINGS));
      const sentAs = near ?? (missing.length === 1 && undeclared.length === 1 ? undeclared[0] : undefined);
      const hint = near === undefined ? "" : `. The call has "${near}"; did you mean "${name}"?`;
      const detail = `missing; it is required and takes ${describeSchema(view, view.property(parts, name))}${hint}`;
      const finding: Finding = { kind: "missing", path: childPointer(path, name), detail };
      findings.push(sentAs === undefined ? finding : { ...finding, sentAs });
    }
    for (const [key, child] of node.members) {
      if (findings.length >= MAX_FINDINGS) return;
      if (!view.forbids(parts, key)) {
        visit(child, childPointer(path, key), view.property(parts, key));
        continue;
      }
      const near = closestName(key, absent);
      const hint = near
        ? `did you mean "${near}"?`
        : `the fields are: ${truncatedList(declaredNames(parts)) || "none"}`;
      const detail = `not a field that the schema takes; ${hint}`;
      const finding: Finding = { kind: "unknown", path: childPointer(path, key), detail };
      findings.push(holdsDryRun(key, child.value) ? { ...finding, dryRun: true } : finding);
    }
  }

  function visit(node: JsonNode, path: string, schemas: Subschemas): void {
    if (findings.length >= MAX_FINDINGS || view.accepts(schemas, node.value)) return;
    const before = findings.length;
    const rightType = view.takes(schemas, typeOf(node.value));
    const parts = intendedParts(view, node, schemas);
    if (rightType && node.kind === "object") visitFields(node, path, parts);
    if (rightType && node.kind === "array")
      for (const [index, item] of node.items.entries()) visit(item, childPointer(path, index), view.item(parts, index));
    if (findings.length > before) return;

    const hint =
      rightType && node.kind !== "scalar" ? validatorHint(view, node, schemas) : syntaxHint(view, node, path, schemas);
    const detail = `sent ${describeValue(node)}; the schema takes ${describeSchema(view, schemas)}${hint}`;
    findings.push({ kind: rightType ? "value" : "type", path, detail });
  }

  visit(root, "", view.root);
  // A `value` problem is passed on to the tool, which may well accept a kept null although its schema does not say so.
  for (const finding of findings) if (keptNulls.has(finding.path)) finding.kind = "value";
  const flagged = new Set(findings.filter(({ dryRun }) => dryRun).map(({ path }) => path));
  return [...findings, ...findWarnings(view, root.value).filter(({ dryRun, path }) => dryRun && !flagged.has(path))];
}

/** `closestName` also matches a name inside a longer one. That is too weak a reason to warn about a valid call. */
const MAX_LENGTH_GAP = 2;

function fieldMeant({ key, holder, declared }: UnknownKey): string | undefined {
  const spelling = normaliseKey(key);
  const isClose = (name: string): boolean =>
    !Object.hasOwn(holder, name) && Math.abs(normaliseKey(name).length - spelling.length) <= MAX_LENGTH_GAP;
  return declared.find((name) => normaliseKey(name) === spelling) ?? closestName(key, declared.filter(isClose));
}

function warningFor(unknownKey: UnknownKey): Finding | undefined {
  tick();
  const { path, key, holder, declared } = unknownKey;
  const ignored = "not a field that the schema takes, so the tool is likely to ignore it";
  const ownDryRun = declared.find((name) => asksForDryRun(name));
  if (holdsDryRun(key, holder[key]) && !(ownDryRun && holdsDryRun(ownDryRun, holder[ownDryRun] ?? null))) {
    const advice = ownDryRun ? `For a dry run, set "${ownDryRun}"` : "The schema offers no dry run here";
    return { kind: "unknown", path, dryRun: true, detail: `${ignored} and act for real. ${advice}` };
  }
  const meant = fieldMeant(unknownKey);
  return meant === undefined ? undefined : { kind: "unknown", path, detail: `${ignored}; did you mean "${meant}"?` };
}

/** Warns of undeclared fields that the model evidently expects to have an effect. */
export function findWarnings(view: SchemaView, call: unknown): Finding[] {
  return findUnknownKeys(view, call).flatMap((unknownKey) => warningFor(unknownKey) ?? []);
}
