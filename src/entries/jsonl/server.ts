// The binary's side of `tool-repair repair`: a line with a `host` goes to that host's session, any other to the engine.
import { checkReply, publicOutcome } from "../../engine/check-reply.ts";
import { freshCallId } from "../../engine/families/index.ts";
import { withMessage } from "../../engine/notes/wording.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { check, resolveTools } from "../../session/checker.ts";
import { rulesOf } from "../../session/modes.ts";
import { configNotice } from "../../session/notes.ts";
import { FULL_DELIVERY, type Turn } from "../../session/turn.ts";
import { meansDisabled } from "../../state/config/environment.ts";
import { loadConfig } from "../../state/config/load.ts";
import { checkConfig, mergeSettings, type Settings } from "../../state/config/settings.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { dig, own, textOf, tryParse } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import { type SessionHost, StoredSession } from "../stored-session.ts";
import {
  type CallRequest,
  type CheckedRequest,
  parseRequest,
  type ReplyRequest,
  type RequestContext,
} from "./request.ts";

/** A session that was dropped for being idle is opened again from its folder when it comes back. */
const KEPT_SESSIONS = 200;

/** The answer to a line that cannot be used. It has no decision, so a plugin lets the call through as it was sent. */
function refusal(number: number, error: unknown, notice?: string): object {
  const cause = error instanceof RangeError ? "nested too deeply" : (error as Error).message;
  return { error: `line ${number}: ${cause}`, line: number, notice };
}

function settingsOf({ defaultMode = "rewrite", config = {} }: CheckedRequest, file: Partial<Settings>): Settings {
  return mergeSettings({ mode: defaultMode }, file, checkConfig(config));
}

/** Returns a function that makes new call ids for a plugin that sent `usedIds`, and none for any other. */
function freshIds({ usedIds, model, servedModel }: RequestContext): (tool: string) => { callId?: string } {
  const used = new Set(usedIds);
  return (tool) => {
    for (let index = used.size; usedIds; index++) {
      const callId = freshCallId(`${model}/${servedModel}`, tool, index);
      if (!used.has(callId) && used.add(callId)) return { callId };
    }
    return {};
  };
}

/** Whether a process's first line is the greeting of a plugin of another version. Up to 0.3.0 the greeting was `{}`. */
function isOtherVersion(firstLine: string): boolean {
  return firstLine === "{}" || (textOf(dig(tryParse(firstLine), "pluginVersion")) ?? VERSION) !== VERSION;
}

function turnOf(request: CheckedRequest, settings: Settings, session: StoredSession, logPaths: string[]): Turn {
  const line: CheckedRequest & Partial<CallRequest & ReplyRequest> = request;
  const { provider, model, servedBy, servedModel, allowedTools, singleCall, structuredOutput, prefilled, resumes } =
    line;
  return {
    settings,
    origin: { provider, model, servedBy, servedModel },
    ids: { agent: line.agent, prompt: line.promptId, reply: line.replyId },
    cwd: line.cwd,
    tools: {
      offered: line.tools,
      unlisted: line.unlistedTools,
      servers: line.servers,
      schema: request.schema,
      lookUp: async (called) => ({ ...(await session.lookup.read(logPaths, called)), namesToSuggest: line.knownTools }),
    },
    limits: { allowedTools, singleCall, structuredOutput, prefilled },
    async history() {
      const { messages, instructions } = await session.historyIn(logPaths, line.history);
      return {
        messages,
        instructions: [...(line.instructions ?? []), ...instructions],
        isPartial: line.hasHiddenHistory,
      };
    },
    delivery: {
      ...FULL_DELIVERY,
      canApply: () => !line.shown,
      hostResumes: resumes && ((stall) => resumes.includes(stall)),
      reportsResults: line.replyId !== undefined,
    },
  };
}

/** Answers the lines of `tool-repair repair`. A plugin keeps one for as long as its host runs. */
export class RepairServer {
  private readonly sessions = new RecentMap<string, StoredSession>(KEPT_SESSIONS);
  private readonly schemaFolder: string | undefined;
  private readonly namedConfig: Partial<Settings> | undefined;
  private servesOtherVersion = false;
  private hasGivenVersionNotice = false;

  constructor(
    private readonly hosts: readonly SessionHost[],
    { config, schemas }: { config?: string | undefined; schemas?: string | undefined },
  ) {
    this.schemaFolder = schemas;
    this.namedConfig = config === undefined ? undefined : loadConfig(config).given;
  }

  /** A bad line gets an answer that names its fault. `line` is an error if it could not be read. */
  async answer(line: string | Error, number: number): Promise<object> {
    if (line instanceof Error) return refusal(number, line);
    if (number === 1) this.servesOtherVersion = isOtherVersion(line);
    const pluginHost = this.servesOtherVersion && textOf(dig(tryParse(line), "host"));
    if (pluginHost)
      return refusal(number, new Error("the plugin is from another version"), this.versionNotice(pluginHost));
    let request: CheckedRequest;
    try {
      request = parseRequest(line);
    } catch (error) {
      return refusal(number, error);
    }
    // A fault in the user's config file ends a program's run, so for a program it is read where nothing catches it.
    const answer =
      request.host === undefined ? this.answerProgram(request, this.readConfig()) : this.answerPlugin(request, number);
    return answer.catch((error) => refusal(number, error));
  }

  private versionNotice(host: string): string | undefined {
    if (this.hasGivenVersionNotice) return undefined;
    this.hasGivenVersionNotice = true;
    const install = `tool-repair install ${this.findHost(host)?.name ?? ""}`.trim();
    return `tool-repair checks nothing, because this plugin is from another version than the binary (${VERSION}). Run \`${install}\` (with --scope project for a project's plugin), then restart the host.`;
  }

  private sessionFor(host: SessionHost | undefined, id: string | undefined, standalone = false): StoredSession {
    const key = JSON.stringify([host?.name, id]);
    const options = { host, schemaFolder: this.schemaFolder, validatorsFor: compileOnce };
    if (standalone) return new StoredSession(options, id);
    const session = this.sessions.get(key) ?? new StoredSession(options, id);
    this.sessions.set(key, session);
    return session;
  }

  private findHost(given = ""): SessionHost | undefined {
    const [name, major] = given.split("@");
    const host = this.hosts.find((each) => each.name === name);
    return major === undefined ? host : own(host?.majors ?? {}, major);
  }

  /** The user's own file is read for each line, so that an edit needs no restart of the host. */
  private readConfig(): Partial<Settings> {
    return this.namedConfig ?? loadConfig().given;
  }

  /** A line without a host asks only for the engine's outcome. */
  private async answerProgram(request: CheckedRequest, config: Partial<Settings>): Promise<object> {
    const session = this.sessionFor(undefined, undefined);
    const turn = turnOf(request, settingsOf(request, config), session, []);
    const ports = { ...session.ports, recorder: undefined };
    if ("tool" in request)
      return withMessage((await check(request, turn, ports, rulesOf(turn.settings).assists)).outcome);
    return publicOutcome(checkReply(request as ReplyRequest, (await resolveTools(turn, ports)).registry));
  }

  private async answerPlugin(request: CheckedRequest, number: number): Promise<object> {
    const host = this.findHost(request.host);
    if (!host) throw new Error(`"host" must be one of ${this.hosts.map((each) => each.name).join(", ")}`);
    if (meansDisabled(process.env.TOOL_REPAIR_DISABLE)) {
      if ("tool" in request)
        return { status: "unchecked", arguments: request.arguments, repairs: [], action: "passed" };
      return "content" in request ? { status: "valid", calls: [], content: request.content, action: "passed" } : {};
    }
    const session = this.sessionFor(host, request.session, request.standalone);
    const answer = await this.askSession(session, host, request, number);
    await session.save();
    return answer;
  }

  private async askSession(
    session: StoredSession,
    host: SessionHost,
    request: CheckedRequest,
    number: number,
  ): Promise<object> {
    if ("ticket" in request)
      return { note: (await session.afterCall(request, { ...request, text: request.result })).note };
    let settings: Settings;
    try {
      settings = settingsOf(request, this.readConfig());
    } catch (error) {
      return refusal(number, error, configNotice((error as Error).message, session.ports.store));
    }
    if ("failedStep" in request) {
      const { failedStep: step, errorName: name } = request;
      session.recorder.addEvent({ event: "error", step, name }, request, settings);
      return {};
    }
    const { session: id, agent, schema } = request;
    const logPaths = id && schema === undefined ? await host.findLogs?.(id, agent) : undefined;
    const turn = turnOf(request, settings, session, logPaths ?? []);
    const { mode } = settings;
    const freshId = freshIds(request);
    if ("tool" in request) {
      const ownId = freshId(request.tool);
      const call = { ...request, id: ownId.callId ?? request.callId };
      const { checked, ...decision } = await session.beforeCall(call, turn);
      return { ...withMessage(checked.outcome), ...decision, ...ownId, mode };
    }
    const { outcome, calls, ...decision } = await session.onReply(request, turn);
    const recovered = calls.map(({ checked: _checked, ...call }) => ({ ...call, ...freshId(call.tool) }));
    return { ...publicOutcome(outcome), ...decision, calls: recovered, ...freshId("note"), mode };
  }
}
