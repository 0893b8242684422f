import { meansDisabled } from "../src/config/disabled.ts";
import { loadConfig } from "../src/config/load.ts";
import { DEFAULT_SETTINGS, MODES, type Mode } from "../src/config/settings.ts";
import { own } from "../src/engine/json/values.ts";
import { detectHost, type HookInput, parsePayload } from "../src/hosts/hook/payload.ts";
import { runHook } from "../src/hosts/hook/run.ts";
import { HOOK_HOSTS } from "../src/hosts/registry.ts";
import { decodeText } from "../src/io/encoding.ts";
import { isTerminal, readBounded } from "../src/io/stdin.ts";
import { printable, printErrorLine, printLine } from "../src/io/terminal.ts";
import { requireFolder } from "./require-folder.ts";

export interface CheckOptions {
  file?: string | undefined;
  host?: string;
  mode?: Mode;
  defaultMode?: Mode;
  schemas?: string;
  config?: string;
  explain?: boolean;
}

export const HOST_CHOICES = ["auto", ...HOOK_HOSTS.map(({ name }) => name)];

const FLAGS: Readonly<Record<string, [option: keyof CheckOptions, choices?: readonly string[]]>> = {
  "--host": ["host", HOST_CHOICES],
  "--mode": ["mode", MODES],
  "--default-mode": ["defaultMode", MODES],
  "--schemas": ["schemas"],
  "--config": ["config"],
};

/** Reads `--flag value` pairs only. Anything else, a mistake included, is left to commander. */
export function parseCheckArguments(args: readonly string[]): CheckOptions | undefined {
  const options: Record<string, string> = {};
  for (let at = 0; at < args.length; at += 2) {
    const [option, choices] = own(FLAGS, args[at] as string) ?? [];
    const value = args[at + 1];
    if (option === undefined || value === undefined || (choices && !choices.includes(value))) return undefined;
    options[option] = value;
  }
  return options;
}

async function readInput(file: string | undefined): Promise<HookInput> {
  const fromStdin = file === undefined || file === "-";
  try {
    const stream = (fromStdin ? Bun.stdin : Bun.file(file)).stream();
    return await parsePayload(decodeText(await readBounded(stream, async () => fromStdin && isTerminal(0))));
  } catch (error) {
    throw new Error(`cannot read the payload${fromStdin ? "" : ` in ${file}`}: ${(error as Error).message}`);
  }
}

export async function check(options: CheckOptions): Promise<void> {
  if (meansDisabled(process.env.TOOL_REPAIR_DISABLE)) {
    // A host may report a hook that leaves its input unread as broken.
    await readInput(options.file).catch(() => undefined);
    return;
  }
  const input = await readInput(options.file);
  if (input.calls.length === 0) return;
  const [{ given }, host, atTerminal] = await Promise.all([
    loadConfig(options.config),
    detectHost(
      input,
      HOOK_HOSTS.find(({ name }) => name === options.host),
    ),
    isTerminal(2),
    requireFolder(options.schemas),
  ]);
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
    (await import("../src/telemetry/log.ts")).tryToAppend(records);
  }
  for (const call of examined) {
    if (settings.debug)
      await printErrorLine((await import("../src/hosts/debug.ts")).debugLine(host.name, call.call.tool, call));
    if (options.explain || atTerminal)
      await printErrorLine(await (await import("../src/hosts/hook/explain.ts")).explain(call, host.name));
  }
  // The answer is out, and a failing exit status would make the host discard it.
  await saveState().catch(() => undefined);
}
