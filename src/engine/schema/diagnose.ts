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
import { missingNames, neededNames, type SchemaView } from "./view.ts";

/** More findings than a message can show, but few enough that a huge invalid call is rejected quickly. */
const MAX_FINDINGS = 100;

/** Why text that looks like JSON was not read as such. */
function syntaxHint(text: string, view: SchemaView, path: string, schemas: Subschemas): string {
  try {
    if (/^\s*[[{]/.test(text)) readCollection(text, { name: nameAt(path), schemas, scope: "field" }, view);
  } catch (error) {
    if (error instanceof Refusal) return `. In that string, ${error.message}`;
  }
  return "";
}

/**
 * The branch of a union that the model evidently meant, judged by type, then by fixed values, then by required fields.
 */
function intendedBranch(view: SchemaView, node: JsonNode, union: Subschemas): Subschema | undefined {
  const partsOf = (branch: Subschema): Subschemas => view.appliedParts([branch], node.value);
  const members = node.kind === "object" ? node.members : [];
  const tests: ((branch: Subschema) => boolean)[] = [
    (branch) => view.types([branch]).includes(typeOf(node.value)),
    (branch) =>
      members.every(([key, { value }]) =>
        view.appliedParts(view.property(partsOf(branch), key), value).every((subschema) => {
          const allowed = allowedValues(subschema);
          return allowed?.length !== 1 || allowed[0] === value;
        }),
      ),
    (branch) => neededNames(view, partsOf(branch)).every((name) => members.some(([key]) => key === name)),
  ];
  let branches = union;
  for (const test of tests) {
    branches = branches.filter(test);
    if (branches.length === 1) return branches[0];
  }
  return branches.find((branch) => view.accepts([branch], node.value));
}

function diagnoseFields(
  view: SchemaView,
  node: ObjectNode,
  path: string,
  parts: Subschemas,
  findings: Finding[],
): void {
  const absent = declaredNames(parts).filter((name) => !Object.hasOwn(node.value, name));
  const undeclared = node.members.map(([key]) => key).filter((key) => !declares(parts, key));
  const missing = missingNames(view, parts, node.value);
  for (const name of missing) {
    const near = closestName(name, undeclared.slice(0, MAX_FINDINGS));
    const sentAs = near ?? (missing.length === 1 && undeclared.length === 1 ? undeclared[0] : undefined);
    const hint = near === undefined ? "" : `. The call has "${near}"; did you mean "${name}"?`;
    const detail = `missing; it is required and takes ${describeSchema(view, view.property(parts, name))}${hint}`;
    findings.push({ kind: "missing", path: childPointer(path, name), detail, ...(sentAs !== undefined && { sentAs }) });
  }
  for (const [key, child] of node.members) {
    if (findings.length >= MAX_FINDINGS) return;
    if (!view.forbids(parts, key)) {
      visit(view, child, childPointer(path, key), view.property(parts, key), findings);
      continue;
    }
    const near = closestName(key, absent);
    const hint = near ? `did you mean "${near}"?` : `the fields are: ${truncatedList(declaredNames(parts)) || "none"}`;
    findings.push({
      kind: "unknown",
      path: childPointer(path, key),
      detail: `not a field that the schema takes; ${hint}`,
      ...(holdsDryRun(key, child.value) && { dryRun: true }),
    });
  }
}

function visit(view: SchemaView, node: JsonNode, path: string, schemas: Subschemas, findings: Finding[]): void {
  if (findings.length >= MAX_FINDINGS || view.accepts(schemas, node.value)) return;
  const before = findings.length;
  const rightType = view.types(schemas).includes(typeOf(node.value));
  let parts = view.appliedParts(schemas, node.value);
  for (let union = view.undecidedUnion(parts); union; union = view.undecidedUnion(parts)) {
    const branch = intendedBranch(view, node, union);
    if (!branch) break;
    parts = view.appliedParts([...parts, branch], node.value);
  }
  if (rightType && node.kind === "object") diagnoseFields(view, node, path, parts, findings);
  if (rightType && node.kind === "array") {
    for (const [index, item] of node.items.entries())
      visit(view, item, childPointer(path, index), view.item(parts, index), findings);
  }
  if (findings.length > before) return;

  const takesCollection = view.types(schemas).some((type) => type === "array" || type === "object");
  let hint = takesCollection && typeof node.value === "string" ? syntaxHint(node.value, view, path, schemas) : "";
  if (rightType && node.kind !== "scalar") {
    const validators = schemas.map((subschema) => view.validators.at(subschema.pointer));
    hint = `. The validator says: ${validators.find((validate) => !validate(node.value))?.errors?.at(-1)?.message ?? "does not fit"}`;
  }
  const detail = `sent ${describeValue(node)}; the schema takes ${describeSchema(view, schemas)}${hint}`;
  findings.push({ kind: rightType ? "value" : "type", path, detail });
}

/** Every field of an invalid call that fails, with what was sent and what the schema takes. */
export function diagnose(view: SchemaView, node: JsonNode): Finding[] {
  const findings: Finding[] = [];
  visit(view, node, "", view.root, findings);
  return findings;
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
