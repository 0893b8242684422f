import type { Settings } from "../../config/settings.ts";
import type { CheckedCall } from "../../session/checked-call.ts";
import type { Memory } from "../../session/memory.ts";
import type { Session } from "../../session/session.ts";
import type { HookCall, HookDialect } from "./dialect.ts";
import type { HookInput } from "./payload.ts";

export interface HookContext extends HookInput {
  dialect: HookDialect;
  settings: Settings;
  session: Session;
}

export interface CheckedHookCall extends CheckedCall {
  call: HookCall;
  validatedByHost: boolean;
}

/**
 * In a sandbox the hook can store nothing, and `assist` would block the same call for good. The session's log then
 * tells a repeat, and without one nothing is blocked that a repeat would let through.
 */
export async function memoryFor(call: HookCall, { session, settings, dialect, payload }: HookContext): Promise<Memory> {
  const memory = session.openMemory();
  if (settings.mode !== "assist" || !session.folder || memory === session.folder) return memory;
  const timesBlocked = (await dialect.timesBlocked?.(call, payload).catch(() => undefined)) ?? 1;
  return { count: (what) => (what === "noted" ? 1 : timesBlocked), forget: () => {} };
}
