import { meansDisabled } from "../src/config/disabled.ts";
import { loadConfig } from "../src/config/load.ts";
import { routeOf } from "../src/config/profiles.ts";
import { checkConfig, DEFAULT_SETTINGS, type Settings } from "../src/config/settings.ts";
import type { Outcome } from "../src/engine/types.ts";
import { HOSTS } from "../src/hosts/index.ts";
import { parseRequest, type RepairRequest } from "../src/protocols/jsonl/request.ts";
import { findSchema } from "../src/schemas/lookup.ts";
import { useFullJit } from "../src/util/jit.ts";
import { lineBatches } from "../src/util/lines.ts";
import { printLine } from "../src/util/terminal.ts";
import { requireFolder } from "./require-folder.ts";

export interface RepairOptions {
  file?: string | undefined;
  config?: string;
  schemas?: string;
}

const LONG_STREAM = 5;

let library: typeof import("../src/repair-tool-call.ts") | undefined;

async function answerForHost(request: RepairRequest, settings: Settings, folder: string | undefined): Promise<Outcome> {
  const host = HOSTS.find(({ name }) => name === request.host);
  if (!host) throw new Error(`"host" must be one of ${HOSTS.map(({ name }) => name).join(", ")}`);
  const { answerPlugin, passThrough } = await import("../src/protocols/jsonl/plugin-call.ts");
  return meansDisabled(process.env.TOOL_REPAIR_DISABLE)
    ? passThrough(request.text)
    : answerPlugin(host, request, settings, folder);
}

async function answer(line: string, fromFile: Settings, folder: string | undefined): Promise<Outcome> {
  const request = await parseRequest(line);
  const settings = request.config === undefined ? fromFile : { ...fromFile, ...checkConfig(request.config) };
  if (request.host !== undefined) return answerForHost(request, settings, folder);

  const { tool, text, knownTools } = request;
  const schema = request.schema ?? (await findSchema(tool, { folder, logs: [] }, true))?.schema;
  // Loaded here, because a plugin's call has its validators cached and can do without Ajv.
  library ??= await import("../src/repair-tool-call.ts");
  return library.repairWithSettings(
    { tool, arguments: text, schema, model: routeOf(request.provider, request.model), knownTools },
    settings,
  );
}

export async function repair(options: RepairOptions): Promise<void> {
  const [{ given }] = await Promise.all([loadConfig(options.config), requireFolder(options.schemas)]);
  const settings: Settings = { ...DEFAULT_SETTINGS, mode: "rewrite", ...given };
  const source = options.file === undefined || options.file === "-" ? Bun.stdin : Bun.file(options.file);
  let number = 0;
  for await (const lines of lineBatches(source.stream())) {
    const answers: string[] = [];
    for (const line of lines) {
      number++;
      try {
        if (number === LONG_STREAM) useFullJit();
        if (line instanceof Error) throw line;
        if (line.trim() !== "") answers.push(JSON.stringify(await answer(line, settings, options.schemas)));
      } catch (error) {
        const cause = error instanceof RangeError ? "nested too deeply" : (error as Error).message;
        answers.push(JSON.stringify({ error: `line ${number}: ${cause}`, line: number }));
      }
    }
    if (answers.length > 0) await printLine(answers.join("\n"));
  }
}
