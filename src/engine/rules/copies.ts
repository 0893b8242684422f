// Finds copies of one call in one reply, so that the call runs only once. Plugins bundle this file.

import { getOrInsert } from "../../util/values.ts";
import { type Call, type Copy, identityOf } from "../types.ts";

/** Fewer copies may be meant, as with a key that is pressed three times. */
const TOO_MANY = 10;

/** For each call of a reply, its place among its copies, if it has any. `hitLimit`: the reply hit the token limit. */
export function findCopies(calls: readonly Call[], hitLimit: boolean): (Copy | undefined)[] {
  if (calls.length < 2) return [];
  const groups = new Map<string, number[]>();
  for (const [at, call] of calls.entries()) {
    // Calls whose arguments are not known cannot be compared.
    const identity = call.lacks ? `${at}` : identityOf(call);
    getOrInsert(groups, identity, () => []).push(at);
  }
  const found: (Copy | undefined)[] = [];
  const [last, lastAt] = [calls.at(-1) as Call, calls.length - 1];
  for (const group of groups.values()) {
    if (group.length < 2) continue;
    const { tool, arguments: whole } = calls[group[0] as number] as Call;
    // The token limit seldom falls between two copies, so the last is mostly just the start of one.
    const endsInPart =
      hitLimit && group.at(-1) === lastAt - 1 && last.tool === tool && whole.startsWith(last.arguments);
    const count = group.length + (endsInPart ? 1 : 0);
    for (const [position, at] of group.entries()) found[at] = { position, count, hitLimit };
    if (endsInPart) found[lastAt] = { position: count - 1, count, hitLimit, wholeArguments: whole };
  }
  return found;
}

/** Whether copies are a slip of the model's. `singleCall`: the request has turned parallel calls off. */
export function areUnmeant({ count, hitLimit }: Copy, singleCall: boolean | undefined): boolean {
  return hitLimit || singleCall === true || count >= TOO_MANY;
}
