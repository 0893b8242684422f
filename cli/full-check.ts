import { loadConfig } from "../src/config/load.ts";
import { DEFAULT_SETTINGS } from "../src/config/settings.ts";
import { HOOK_HOSTS } from "../src/hosts/index.ts";
import { detectHost, hookInputOf } from "../src/protocols/hook/payload.ts";
import { runHook } from "../src/protocols/hook/run.ts";
import { printable, printErrorLine, printLine } from "../src/util/terminal.ts";
import { type CheckOptions, unreadable } from "./check.ts";
import { requireFolder } from "./require-folder.ts";

/** `parsed` is `undefined` if the text is not JSON. */
export async function checkInFull(text: string, parsed: unknown, options: CheckOptions): Promise<void> {
  const input = await hookInputOf(text, parsed).catch((error: unknown) => {
    throw unreadable(options.file, error);
  });
  if (input.calls.length === 0) return;
  const { given } = await loadConfig(options.config);
  await requireFolder(options.schemas);
  const host = await detectHost(
    input,
    HOOK_HOSTS.find(({ name }) => name === options.host),
  );
  const settings = {
    ...DEFAULT_SETTINGS,
    ...given,
    mode: options.mode ?? given.mode ?? options.defaultMode ?? DEFAULT_SETTINGS.mode,
  };
  const { answer, records, examined, saveState } = await runHook(input, host, settings, options.schemas);
  if (answer !== undefined) await printLine(answer);

  const { payload } = input;
  const byHand = payload.session_id === undefined && payload.hook_event_name === undefined;
  if (settings.telemetry && records.length > 0 && !byHand) {
    // First on stderr, of which DSH keeps only the start.
    await printErrorLine(records.map((record) => printable(JSON.stringify(record))).join("\n"));
    (await import("../src/telemetry/append.ts")).tryToAppend(records);
  }
  for (const call of examined) {
    // The user wrote this schema, and would not otherwise learn that it checks nothing.
    if (call.verdict.reason && call.found?.origin === "--schemas" && !options.explain)
      await printErrorLine(printable(`tool-repair: not checked against ${call.found.path}: ${call.verdict.reason}`));
    if (settings.debug)
      await printErrorLine((await import("../src/session/debug.ts")).debugLine(host.name, call.call.tool, call));
    if (options.explain)
      await printErrorLine(await (await import("../src/protocols/hook/explain.ts")).explain(call, host.name));
  }
  // The answer is out, and a failing exit status would make the host discard it.
  await saveState().catch(() => undefined);
}
