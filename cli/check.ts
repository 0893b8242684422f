// `tool-repair check`, the command hook. A host starts it for every tool call, and all that this file imports is loaded
// each time. So code that only some calls need goes behind `await import()`.
import { wordNote } from "../src/engine/notes/wording.ts";
import { detectDialect, type HookInput, type Payload, parsePayload } from "../src/entries/hook/payload.ts";
import { type HookRun, runHook } from "../src/entries/hook/run.ts";
import { HookSession } from "../src/entries/hook/stages.ts";
import { HOOK_DIALECTS } from "../src/hosts/index.ts";
import type { CheckedCall } from "../src/session/checker.ts";
import { configNotice } from "../src/session/notes.ts";
import { meansDisabled } from "../src/state/config/environment.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { MODES, type Mode, mergeSettings, type Settings } from "../src/state/config/settings.ts";
import { requireFolder } from "../src/state/schemas/directory.ts";
import { ValidatorCache } from "../src/state/schemas/validator-cache.ts";
import { causeOf } from "../src/util/files.ts";
import { decodeText, readBounded } from "../src/util/input.ts";
import { useFullJit } from "../src/util/process.ts";
import { isTerminal, printable, printErrorLine, printLine } from "../src/util/terminal.ts";
import { own } from "../src/util/values.ts";

export interface CheckOptions {
  file?: string | undefined;
  host?: string;
  mode?: Mode;
  defaultMode?: Mode;
  schemas?: string;
  config?: string;
  explain?: boolean;
}

export const HOST_CHOICES = ["auto", ...HOOK_DIALECTS.map(({ name }) => name)];

const FLAGS: Readonly<Record<string, [option: keyof CheckOptions, choices?: readonly string[]]>> = {
  "--host": ["host", HOST_CHOICES],
  "--mode": ["mode", MODES],
  "--default-mode": ["defaultMode", MODES],
  "--schemas": ["schemas"],
  "--config": ["config"],
};
/** From this size on, the time that the optimising compiler takes is won back. */
const LARGE_PAYLOAD = 16 * 1024;

/** Reads `--flag value` pairs without loading commander. For anything else it returns `undefined`. */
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
    const text = decodeText(await readBounded(stream, () => fromStdin && isTerminal(0)));
    if (text.length > LARGE_PAYLOAD) useFullJit();
    return await parsePayload(text);
  } catch (error) {
    throw new Error(`cannot read the payload${fromStdin ? "" : ` in ${file}`}: ${causeOf(error)}`);
  }
}

/** A host shows a banner for each hook that fails, so a faulty config is thrown only once in a session. */
function settingsFor(options: CheckOptions, payload: Payload, session: HookSession): Settings | undefined {
  const isManualRun = payload.session_id === undefined && payload.hook_event_name === undefined;
  const overruling = { mode: options.mode, ...(isManualRun && { telemetry: false }) };
  try {
    const { given } = loadConfig(options.config);
    return mergeSettings({ mode: options.defaultMode }, given, overruling);
  } catch (error) {
    if (configNotice((error as Error).message, session.ports.store)) throw error;
    return undefined;
  }
}

const SHOWN_CHARACTERS = 2000;
const SHOWN_REPAIRS = 20;

function shorten(text: string): string {
  return text.length <= SHOWN_CHARACTERS ? text : `${text.slice(0, SHOWN_CHARACTERS)}… (${text.length} characters)`;
}

/** The outcome of one call, for a person. */
function explain({ call, outcome, found, model }: CheckedCall, { dialect, payload }: HookRun): string {
  const validatedByHost = dialect.validatesItself?.(call.tool, payload);
  const origin = found
    ? [found.origin, found.path].filter(Boolean).join(", ")
    : "none found; see `tool-repair schemas add --help`";
  const sent = call.lacks ? `(${call.lacks} by the host)` : call.arguments;
  const message = outcome.status === "repaired" || !outcome.note ? [] : wordNote(outcome.note).split("\n");
  const repairs = outcome.repairs.slice(0, SHOWN_REPAIRS).map(({ rule, path }) => `${rule} at ${path || "the top"}`);
  const rows: [label: string, text: string | undefined][] = [
    ["call", `${call.tool} on ${dialect.name}${model ? `, from ${model}` : ""}`],
    ["verdict", outcome.reason ? `${outcome.status}: ${outcome.reason}` : outcome.status],
    ["schema", validatedByHost ? `${origin}; in a live session the host validates this tool itself` : origin],
    ["repairs", repairs.join(", ")],
    ["before", shorten(sent)],
    ["after", outcome.status === "repaired" ? shorten(outcome.arguments) : undefined],
    ...message.map((line, index): [string, string] => [index ? "" : "message", line]),
  ];
  return rows.flatMap(([label, text]) => (text ? [`${label.padEnd(9)}${printable(text)}`] : [])).join("\n");
}

async function printDetails(checked: CheckedCall, run: HookRun, wantsExplanation: boolean): Promise<void> {
  const { outcome, found } = checked;
  // The user wrote this schema, and would not otherwise learn that it checks nothing.
  if (outcome.reason && found?.origin === "--schemas" && !wantsExplanation)
    await printErrorLine(printable(`tool-repair: not checked against ${found.path}: ${outcome.reason}`));
  if (wantsExplanation) await printErrorLine(explain(checked, run));
}

export async function check(options: CheckOptions): Promise<void> {
  if (meansDisabled(process.env.TOOL_REPAIR_DISABLE)) {
    // A host may report a hook that leaves its input unread as broken.
    await readInput(options.file).catch(() => undefined);
    return;
  }
  const input = await readInput(options.file);
  const { payload } = input;
  if (input.calls.length === 0 && !input.isStop) return;
  const dialect = await detectDialect(input, HOOK_DIALECTS, options.host);
  if (dialect.isLeftToPlugin?.(payload)) return;

  const validators = new ValidatorCache();
  const sources = { schemaFolder: options.schemas, validatorsFor: validators.validatorsFor };
  const session = new HookSession(dialect, payload, sources);
  const settings = settingsFor(options, payload, session);
  if (!settings) return;
  requireFolder(options.schemas);
  const run = { ...input, dialect, session, settings, logPaths: dialect.logPaths?.(payload) ?? [] };

  const { answer, calls } = await runHook(run);
  if (answer !== undefined) await printLine(answer);
  // Records also go to stderr, since a sandbox may not let us save them. They come first: DSH logs only the start.
  const records = session.recorder.flush();
  if (records.length > 0) await printErrorLine(records.map((record) => printable(JSON.stringify(record))).join("\n"));
  const wantsExplanation = options.explain || isTerminal(2);
  for (const checked of calls) await printDetails(checked, run, wantsExplanation);
  validators.save();
  await session.save();
}
