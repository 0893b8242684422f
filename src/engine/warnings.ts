import { asksForDryRun, holdsDryRun } from "./dry-run.ts";
import { tick } from "./limits.ts";
import type { SchemaView } from "./schema/view.ts";
import { foldKey, nearMiss } from "./spelling.ts";
import type { Finding } from "./types.ts";
import { findUnknownKeys, type UnknownKey } from "./unknown-keys.ts";

/** `nearMiss` also finds a name inside a longer one, which is too little reason to speak of a call that passes. */
const MAX_LENGTH_GAP = 2;

function fieldMeant({ key, holder, declared }: UnknownKey): string | undefined {
  const spelling = foldKey(key);
  const isClose = (name: string): boolean =>
    !Object.hasOwn(holder, name) && Math.abs(foldKey(name).length - spelling.length) <= MAX_LENGTH_GAP;
  return declared.find((name) => foldKey(name) === spelling) ?? nearMiss(key, declared.filter(isClose));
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

/** The undeclared fields that the model evidently expects to have an effect. */
export function findWarnings(view: SchemaView, call: unknown): Finding[] {
  return findUnknownKeys(view, call).flatMap((unknownKey) => warningFor(unknownKey) ?? []);
}
