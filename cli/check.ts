import { meansDisabled } from "../src/config/disabled.ts";
import type { Mode } from "../src/config/settings.ts";
import { passesQuickly } from "../src/protocols/hook/quick-pass.ts";
import { decodeText } from "../src/util/encoding.ts";
import { useFullJit } from "../src/util/jit.ts";
import { causeOf } from "../src/util/read.ts";
import { isTerminal, readBounded } from "../src/util/stdin.ts";
import { own, tryParse } from "../src/util/values.ts";

export interface CheckOptions {
  file?: string | undefined;
  host?: string;
  mode?: Mode;
  defaultMode?: Mode;
  schemas?: string;
  config?: string;
  explain?: boolean;
}

/** Spelled out, because the modules that define them take longer to load than a valid call takes to check. */
const FLAGS: Readonly<Record<string, [option: keyof CheckOptions, choices?: readonly string[]]>> = {
  "--host": ["host", ["auto", "claude-code", "dsh", "dsh-codex"]],
  "--mode": ["mode", ["block", "rewrite", "observe"] satisfies Mode[]],
  "--default-mode": ["defaultMode", ["block", "rewrite", "observe"] satisfies Mode[]],
  "--schemas": ["schemas"],
  "--config": ["config"],
};
const LARGE_PAYLOAD = 16 * 1024;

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

export function unreadable(file: string | undefined, error: unknown): Error {
  return new Error(
    `cannot read the payload${file === undefined || file === "-" ? "" : ` in ${file}`}: ${causeOf(error)}`,
  );
}

async function readPayload(file: string | undefined): Promise<string> {
  const fromStdin = file === undefined || file === "-";
  try {
    const stream = (fromStdin ? Bun.stdin : Bun.file(file)).stream();
    return decodeText(await readBounded(stream, () => fromStdin && isTerminal(0)));
  } catch (error) {
    throw unreadable(file, error);
  }
}

export async function check(options: CheckOptions): Promise<void> {
  if (meansDisabled(process.env.TOOL_REPAIR_DISABLE)) {
    // A host may report a hook that leaves its input unread as broken.
    await readPayload(options.file).catch(() => undefined);
    return;
  }
  const text = await readPayload(options.file);
  if (text.length > LARGE_PAYLOAD) useFullJit();
  const payload = tryParse(text);
  const explain = options.explain || isTerminal(2);
  const isUsual =
    !explain && options.schemas === undefined && options.config === undefined && options.host !== "dsh-codex";
  if (isUsual && (await passesQuickly(payload))) return;
  return (await import("./full-check.ts")).checkInFull(text, payload, { ...options, explain });
}
