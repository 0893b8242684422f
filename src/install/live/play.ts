// `doctor --live`: one fault, played through the real host.
import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { parseLine } from "../../telemetry/parse.ts";
import type { TelemetryRecord } from "../../telemetry/record.ts";
import { writeAtomically } from "../../util/files.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import { linkBinaryInto } from "../binary.ts";
import { peekText } from "../user-files.ts";
import type { Check, HostProgram, Launch, Registration, Throwaway, Wiring } from "../wiring.ts";
import type { ListedTool, ScriptedCall } from "./scripted-model.ts";
import { inThrowaway, runIn } from "./throwaway.ts";

const LONGEST_RUN_SECONDS = 120;
const SHOWN_OUTPUT = 300;
const FILE = "doctor.md";
const FILE_TEXT = "The repaired call has read this line";

/** The program of a host as it is on this machine. */
export interface FoundProgram extends HostProgram {
  path: string;
  version: string | undefined;
}

/** What stands between the host and its model. With none, the host runs bare. */
type Route = { wiring: Wiring; registration: Registration } | { proxyFor: string };

interface Played {
  /** What the model heard after its call. Empty if the host never got that far. */
  heard: string;
  records: TelemetryRecord[];
  /** How the run ended, with the host's last words. */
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

function ownFilesFor({ wiring, registration }: Extract<Route, { wiring: Wiring }>, { folder }: Launch): string[][] {
  const target = wiring.target(registration.options);
  return target.ownFiles.flatMap((path) => {
    const text = peekText(path);
    return folder === undefined || text === undefined ? [] : [[join(folder, relative(target.folder, path)), text]];
  });
}

function recordsIn(state: string): TelemetryRecord[] {
  const lines = (peekText(join(state, "telemetry", "calls.jsonl")) ?? "").split("\n");
  return lines.flatMap((line) => {
    const record = parseLine(line)?.record;
    return !record || "event" in record ? [] : record;
  });
}

async function runOn(
  place: Throwaway,
  program: FoundProgram,
  route: Route | undefined,
): Promise<Omit<Played, "heard">> {
  const wired = route && "wiring" in route ? route : undefined;
  const launch = program.launch(place, program.version, wired?.registration);
  const state = join(place.home, ".tool-repair");
  mkdirSync(state);
  linkBinaryInto(state);
  const files = [...Object.entries(launch.files ?? {}), ...(wired ? ownFilesFor(wired, launch) : [])];
  for (const [path = "", text = ""] of [[join(place.workspace, FILE), FILE_TEXT], ...files])
    writeAtomically(path, text);
  const proxy =
    route && "proxyFor" in route
      ? [process.execPath, "proxy", "--upstream", launch.baseUrl, "--host", route.proxyFor, "--"]
      : [];
  const { output, failure } = await runIn(
    place,
    [...proxy, program.path, ...launch.args],
    LONGEST_RUN_SECONDS,
    launch.env,
  );
  const lines = stripVTControlCharacters(output).trim().split("\n");
  const lastWords = (lines.find((line) => /\berror:/i.test(line)) ?? lines.at(-1))?.trim().slice(0, SHOWN_OUTPUT);
  return { records: recordsIn(state), ending: [failure ?? "it ended", lastWords].filter(Boolean).join(": ") };
}

function play(program: FoundProgram, route?: Route): Promise<Played> {
  let workspace = "";
  return inThrowaway(
    (tools) => faultyRead(tools, workspace),
    async (place, model) => {
      workspace = place.workspace;
      return { ...(await runOn(place, program, route)), heard: model.heard.join("\n") };
    },
  );
}

export async function checkLive(program: FoundProgram, route: Route, remedy: string): Promise<Check> {
  const name = "live";
  const host = [program.name, program.version].filter(Boolean).join(" ");
  const registration = "wiring" in route ? route.registration : undefined;
  const ours = registration?.path ?? "the proxy";
  const { heard, records, ending } = await play(program, route);
  if (heard === "") {
    // Only the bare host can show whether we are the cause.
    if ((await play(program)).heard !== "")
      return { name, status: "fail", detail: `${host} works bare, but not with ${ours}: ${ending}`, remedy };
    const detail = `could not tell: ${host} does not run against the scripted model here, even bare: ${ending}`;
    return { name, status: "warn", detail, remedy: "Let it call a tool in a real session, then run `doctor` again." };
  }
  const wasTold = heard.includes("[tool-repair]");
  if (records.length === 0 && !wasTold) {
    const cause = registration ? `does not ${registration.plugin ? "load" : "run"} ${ours}` : "goes round the proxy";
    return { name, status: "fail", detail: `${host} ${cause}: a faulty call went by unseen`, remedy };
  }
  if (registration?.plugin && registration.commands?.length && !records.some(({ stage }) => stage === "stream")) {
    const detail = `${host} does not load ${ours}, but runs the command hooks beside it, which repair less`;
    return { name, status: "warn", detail, remedy: `Update ${program.name}.` };
  }
  const wasRepaired = heard.includes(FILE_TEXT);
  if (!wasRepaired && records.some(({ action }) => action === "rewritten")) {
    const detail = `${host} runs ${ours}, but the repaired call did not work`;
    return { name, status: "warn", detail, remedy: `Update ${program.name}.` };
  }
  const done = wasRepaired ? "repaired" : wasTold ? "told the model of" : "recorded";
  return { name, status: "ok", detail: `${host} ran with ${ours}, which ${done} a faulty call` };
}
