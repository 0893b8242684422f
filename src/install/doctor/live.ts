// `doctor --live`: runs the real host against a scripted model that sends one faulty call.
import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { parseLine } from "../../state/telemetry/read.ts";
import type { TelemetryRecord } from "../../state/telemetry/record.ts";
import { writeAtomically } from "../../util/files.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import { linkBinaryInto } from "../state-folder.ts";
import { tryReadText } from "../user-files.ts";
import {
  type Check,
  failure,
  type HostProgram,
  type Launch,
  type Registration,
  type Sandbox,
  success,
  type Wiring,
  warning,
} from "../wiring.ts";
import type { ListedTool, ScriptedCall } from "./sandbox.ts";
import { inSandbox, runIn } from "./sandbox.ts";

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
  const { output, problem } = await inSandbox(
    () => undefined,
    (sandbox) => runIn(sandbox, [path, "--version"], LONGEST_VERSION_SECONDS),
  );
  // Warnings come before the version, and may name the version of a runtime.
  const version = /^(?!.*warn).*?(\d+\.\d+\.\d+(?:-[\w.]+)?)/im.exec(output)?.[1];
  return { ...program, path, version: problem === undefined ? version : undefined };
}

/** How tool-repair sees the host's calls. With no route, the host runs without tool-repair. */
type Route = { wiring: Wiring; registration: Registration } | { proxyFor: string };

interface Played {
  /** The requests that the model received after its call. Empty if the host never got that far. */
  heard: string;
  records: TelemetryRecord[];
  /** How the run ended, with the host's error or last line of output. */
  ending: string;
}

/** A read of `FILE` that fails unless it is repaired. */
function faultyRead(tools: ListedTool[], workspace: string): ScriptedCall | undefined {
  const read = tools.find(({ name }) => /^read(?:_file)?$/i.test(name));
  const field = textOf(listOf(dig(read?.schema, "required"))[0]);
  if (read && field) return { name: read.name, input: { [field]: `${join(workspace, "[")}${FILE}](http://${FILE})` } };
  // Codex reads through its shell, whose field is `cmd`.
  const shell = tools.find(({ name }) => name === "exec_command");
  return shell && { name: shell.name, input: { command: `cat ${FILE}`, login: false } };
}

/** The installed plugin's files, each with its path in the sandbox. */
function ownFilesFor({ wiring, registration }: Extract<Route, { wiring: Wiring }>, { folder }: Launch): string[][] {
  const realFolder = wiring.folderFor(registration.options);
  return wiring.ownFiles(realFolder).flatMap((path) => {
    const text = tryReadText(path);
    return folder === undefined || text === undefined ? [] : [[join(folder, relative(realFolder, path)), text]];
  });
}

function recordsIn(state: string): TelemetryRecord[] {
  const lines = (tryReadText(join(state, "telemetry", "calls.jsonl")) ?? "").split("\n");
  return lines.flatMap((line) => {
    const record = parseLine(line)?.record;
    return !record || "event" in record ? [] : record;
  });
}

async function runOn(
  sandbox: Sandbox,
  program: FoundProgram,
  route: Route | undefined,
): Promise<Omit<Played, "heard">> {
  const wired = route && "wiring" in route ? route : undefined;
  const launch = program.launch(sandbox, program.version, wired?.registration);
  const state = join(sandbox.home, ".tool-repair");
  mkdirSync(state);
  linkBinaryInto(state);
  const files = [...Object.entries(launch.files), ...(wired ? ownFilesFor(wired, launch) : [])];
  for (const [path = "", text = ""] of [[join(sandbox.workspace, FILE), FILE_TEXT], ...files])
    writeAtomically(path, text);
  const proxy =
    route && "proxyFor" in route
      ? [process.execPath, "proxy", "--upstream", launch.baseUrl, "--host", route.proxyFor, "--"]
      : [];
  const { output, problem } = await runIn(
    sandbox,
    [...proxy, program.path, ...launch.args],
    LONGEST_RUN_SECONDS,
    launch.env,
  );
  const lines = stripVTControlCharacters(output).trim().split("\n");
  const lastLine = (lines.find((line) => /\berror:/i.test(line)) ?? lines.at(-1))?.trim().slice(0, SHOWN_CHARACTERS);
  return { records: recordsIn(state), ending: [problem ?? "it ended", lastLine].filter(Boolean).join(": ") };
}

function play(program: FoundProgram, route?: Route): Promise<Played> {
  let workspace = "";
  return inSandbox(
    (tools) => faultyRead(tools, workspace),
    async (sandbox, model) => {
      workspace = sandbox.workspace;
      return { ...(await runOn(sandbox, program, route)), heard: model.heard.join("\n") };
    },
  );
}

export async function checkLive(program: FoundProgram, route: Route, remedy: string): Promise<Check> {
  const host = [program.name, program.version].filter(Boolean).join(" ");
  const registration = "wiring" in route ? route.registration : undefined;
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
  if (registration?.plugin && registration.commands?.length && !records.some(({ stage }) => stage === "stream"))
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
