// A hook behind a bridge needs the session's log for schemas, and behind the Codex bridge for the arguments too.
// Bridges after 0.1.0-rc.8 do not say where the log is.
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { shellQuote } from "../../install/hook-command.ts";
import { peekText } from "../../install/user-files.ts";
import type { ProbePayload } from "../../install/wiring.ts";
import { dig, textOf } from "../../util/values.ts";
import { dshHome, usualHome } from "./folders.ts";
import { sessionsFolder } from "./log-files.ts";
import { patchedRow, patchesFor } from "./patch-file.ts";

const LOG_ROW = { id: "session-persistence-jsonl" };

/** What a hook's command must start with, because DSH takes every `DSH_*` variable out of a hook's environment. */
export function homeAssignment(): string {
  return dshHome() === usualHome() ? "" : `DSH_HOME=${shellQuote(dshHome())} `;
}

function isUsualRoot(root: string): boolean {
  return /^dshHomePath\(['"]sessions['"]\)$/.test(root) || resolve(root) === sessionsFolder();
}

/** Throws, with the cause, if the `commands` that the bridge at `entry` runs would not find their session's log. */
export function checkFindsLog(entry: string, commands: readonly string[], profile: string | undefined): void {
  const row = patchedRow(LOG_ROW, patchesFor(profile));
  if (dig(row, "disabled") === true) throw new Error(`the row "${LOG_ROW.id}" is disabled, so no log is written`);
  const sendsPath = peekText(entry)?.includes(".locate(");
  if (sendsPath) return;
  const root = textOf(dig(row, "config", "root"));
  if (root !== undefined && !isUsualRoot(root))
    throw new Error(`this bridge sends no log path, and the logs are in ${root}, not in ${sessionsFolder()}`);
  if (dshHome() !== usualHome() && !commands.every((command) => command.includes("DSH_HOME=")))
    throw new Error(
      `this bridge sends no log path and DSH hides DSH_HOME from hooks, so each command must start with ${homeAssignment().trim()}`,
    );
}

/** The Codex bridge's payload for `doctor`'s call. It shows that the command works; `checkFindsLog` shows the rest. */
export function adaptProbe(payload: ProbePayload, command: string, folder: string): object {
  if (!command.includes("dsh-codex")) return payload;
  const log = join(folder, "session.jsonl");
  const data = { callId: payload.tool_use_id, name: payload.tool_name, arguments: JSON.stringify(payload.tool_input) };
  writeFileSync(log, `${JSON.stringify({ type: "tool/call", data })}\n`);
  return { ...payload, tool_input: { command: "" }, turn_id: "1", transcript_path: log };
}
