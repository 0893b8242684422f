// Decides whether the copies of one call in a reply run only once.

import { copiesNote, copyNote } from "../engine/notes/wording.ts";
import { areUnmeant } from "../engine/rules/copies.ts";
import { type Call, identityOf } from "../engine/types.ts";
import { isIgnored, policyFor, routeOf } from "../state/config/profiles.ts";
import { type Store, writeAndVerify } from "../state/store.ts";
import { printable } from "../util/terminal.ts";
import type { CallDecision, Copies } from "./decision.ts";
import { rulesOf } from "./modes.ts";
import type { Ports, Turn, TurnIds } from "./turn.ts";

const toldKey = (hash: string, { agent, prompt }: TurnIds): string => `copies ${agent} ${prompt} ${hash}`;

/** Once the model has read that a call ran only once, it means the copies that it sends again. */
function wasTold(hash: string, ids: TurnIds, store: Store): boolean {
  const told = store.read<{ reply?: string }>(toldKey(hash, ids));
  return told !== undefined && told.reply !== ids.reply;
}

function markAsTold(hash: string, ids: TurnIds, store: Store): boolean {
  return writeAndVerify(store, toldKey(hash, ids), { reply: ids.reply });
}

/**
 * For a later copy that is not to run, gives the decision that blocks it. An entry that retries inside one request
 * leaves such a copy out of the reply, so there the first call gets `copies`, and its result tells the model.
 */
export function decideCopy(call: Call, turn: Turn, { store, recorder }: Ports): Partial<CallDecision> | undefined {
  const { copy, tool } = call;
  const { settings, origin, ids, limits, tools } = turn;
  if (!copy || !areUnmeant(copy, limits.singleCall) || ids.reply === undefined) return undefined;
  const isDisabled = policyFor(settings, tool, routeOf(origin.provider, origin.model)).disabledRules.has("copies");
  const isFreeForm = tools.offered?.some(({ name, freeForm }) => name === tool && freeForm);
  if (isDisabled || isFreeForm || isIgnored(settings, tool)) return undefined;

  const { position, count, wholeArguments = call.arguments } = copy;
  const hash = store.digest(identityOf({ tool, arguments: wholeArguments }));
  const dropsCopies = ids.request !== undefined;
  // A block that was not saved would never be lifted.
  const runsOnce =
    rulesOf(settings).assists && !wasTold(hash, ids, store) && (dropsCopies || markAsTold(hash, ids, store));
  if (position === 1) {
    const source = { model: origin.model ?? origin.servedModel, provider: origin.servedBy ?? origin.provider };
    recorder?.addEvent({ event: "copies", tool, count, action: runsOnce ? "dropped" : "passed" }, source, settings);
  }
  if (!runsOnce) return undefined;

  const wantsNotice = position === (dropsCopies ? 0 : 1) && !settings.quiet;
  const notice = wantsNotice ? printable(`tool-repair let 1 of ${count} copies of a ${tool} call go on`) : undefined;
  if (position > 0) return { action: "blocked", isCopy: true, note: copyNote(tool), notice };
  return dropsCopies ? { copies: { hash, count }, notice } : undefined;
}

/** The note on the result of a call whose copies were left out. */
export function noteOnCopies(copies: Copies | undefined, ids: TurnIds, store: Store): string | undefined {
  if (!copies) return undefined;
  markAsTold(copies.hash, ids, store);
  return copiesNote(copies.count);
}
