// `doctor --live`: runs the real host against a scripted model that sends one faulty call. Only our own wiring is copied
// into the sandbox, so interference by the user's other settings or plugins does not show.

import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Call } from "../../engine/types.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { parseLine } from "../../state/telemetry/read.ts";
import type { TelemetryRecord } from "../../state/telemetry/record.ts";
import { writeAtomically } from "../../util/files.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import { linkBinaryInto } from "../state-folder.ts";
import { tryReadText } from "../user-files.ts";
import { type Check, failure, type HostProgram, type Registration, success, type Wiring, warning } from "../wiring.ts";
import { MODEL, openSandbox, runIn } from "./sandbox.ts";

const LONGEST_RUN_SECONDS = 120;
const LONGEST_VERSION_SECONDS = 20;
const SHOWN_CHARACTERS = 300;
const FILE = "doctor.md";
const FILE_TEXT = "The repaired call has read this line";

/** The program of a host as it is on this machine. */
export interface FoundProgram extends HostProgram {
  path: string;
  version: string | undefined;
}

/** Asks for the version in a sandbox, because even then some hosts write to their home and look for updates. */
export async function findProgram(program: HostProgram): Promise<FoundProgram | undefined> {
  const path = Bun.which(program.name);
  if (!path) return undefined;
  await using sandbox = openSandbox();
  const { output, problem } = await runIn(sandbox, [path, "--version"], LONGEST_VERSION_SECONDS);
  // Warnings come before the version, and may name the version of a runtime.
  const version = /^(?!.*warn).*?(\d+\.\d+\.\d+(?:-[\w.]+)?)/im.exec(output)?.[1];
  return { ...program, path, version: problem === undefined ? version : undefined };
}

/** How tool-repair sees the host's calls. With neither field, the host runs without tool-repair. */
interface Route {
  installed?: { wiring: Wiring; registration: Registration };
  /** The host's name, if it runs behind the proxy. */
  proxied?: string;
}

interface Played {
  /** The requests that the model received after its call. Empty if the host never got that far. */
  heard: string;
  records: TelemetryRecord[];
  /** How the run ended, with the host's error or last line of output. */
  ending: string;
}

/** A read of `FILE` that fails unless it is repaired. */
function faultyRead(tools: OfferedTool[], workspace: string): Call | undefined {
  const read = tools.find(({ name }) => /^read(?:_file)?$/i.test(name));
  const field = textOf(listOf(dig(read?.schema, "required"))[0]);
  const link = `${join(workspace, "[")}${FILE}](http://${FILE})`;
  if (read && field) return { tool: read.name, arguments: JSON.stringify({ [field]: link }) };
  // Codex reads through its shell, whose field is `cmd`.
  const shell = tools.find(({ name }) => name === "exec_command");
  return shell && { tool: shell.name, arguments: JSON.stringify({ command: `cat ${FILE}`, login: false }) };
}

function copyPlugin({ wiring, registration }: NonNullable<Route["installed"]>, to: string): void {
  const from = wiring.folderFor(registration.options);
  for (const path of wiring.ownFiles(from)) {
    const text = tryReadText(path);
    if (text !== undefined) writeAtomically(join(to, relative(from, path)), text);
  }
}

function recordsIn(state: string): TelemetryRecord[] {
  const lines = (tryReadText(join(state, "telemetry", "calls.jsonl")) ?? "").split("\n");
  return lines.flatMap((line) => {
    const record = parseLine(line)?.record;
    return !record || "event" in record ? [] : record;
  });
}

async function play(program: FoundProgram, { installed, proxied }: Route = {}): Promise<Played> {
  await using sandbox = openSandbox(faultyRead);
  const url = `${sandbox.server.url}/v1`;
  const tried = { version: program.version, registration: installed?.registration };
  const { args, env, files, folder } = program.launch({ ...sandbox, ...tried, url, model: MODEL, apiKey: "dummy" });
  const state = join(sandbox.home, ".tool-repair");
  mkdirSync(state);
  linkBinaryInto(state);
  writeAtomically(join(sandbox.workspace, FILE), FILE_TEXT);
  for (const [path, text] of Object.entries(files)) writeAtomically(path, text);
  if (installed && folder) copyPlugin(installed, folder);

  const proxy = proxied ? [process.execPath, "proxy", "--upstream", url, "--host", proxied, "--"] : [];
  const { output, problem } = await runIn(sandbox, [...proxy, program.path, ...args], LONGEST_RUN_SECONDS, env);
  const lines = stripVTControlCharacters(output).trim().split("\n");
  const lastLine = (lines.find((line) => /\berror:/i.test(line)) ?? lines.at(-1))?.trim().slice(0, SHOWN_CHARACTERS);
  const ending = [problem ?? "it ended", lastLine].filter(Boolean).join(": ");
  return { heard: sandbox.server.heard.join("\n"), records: recordsIn(state), ending };
}

export async function checkLive(program: FoundProgram, route: Route, remedy: string): Promise<Check> {
  const host = [program.name, program.version].filter(Boolean).join(" ");
  const registration = route.installed?.registration;
  const ours = registration?.path ?? "the proxy";
  const update = `Update ${program.name}.`;
  const { heard, records, ending } = await play(program, route);
  if (heard === "") {
    // Only a run without tool-repair can show whether we are the cause.
    if ((await play(program)).heard !== "")
      return failure("live", `${host} works bare, but not with ${ours}: ${ending}`, remedy);
    const detail = `could not tell: ${host} does not run against the scripted model here, even bare: ${ending}`;
    return warning("live", detail, "Let it call a tool in a real session, then run `doctor` again.");
  }
  const wasTold = heard.includes("[tool-repair]");
  if (records.length === 0 && !wasTold) {
    const cause = registration ? `does not ${registration.plugin ? "load" : "run"} ${ours}` : "goes round the proxy";
    return failure("live", `${host} ${cause}: a faulty call went by unseen`, remedy);
  }
  if (registration?.plugin && registration.hooks?.length && !records.some(({ stage }) => stage === "stream"))
    return warning(
      "live",
      `${host} does not load ${ours}, but runs the command hooks beside it, which repair less`,
      update,
    );
  const wasRepaired = heard.includes(FILE_TEXT);
  if (!wasRepaired && records.some(({ action }) => action === "rewritten"))
    return warning("live", `${host} runs ${ours}, but the repaired call did not work`, update);
  const done = wasRepaired ? "repaired" : wasTold ? "told the model of" : "recorded";
  return success("live", `${host} ran with ${ours}, which ${done} a faulty call`);
}
