import { checkReply, publicOutcome } from "../../engine/check-reply.ts";
import { freshCallId } from "../../engine/families/index.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { check, toolsOf } from "../../session/checker.ts";
import { configNotice } from "../../session/notes.ts";
import { Sessions, type StoredSession } from "../../session/stored-session.ts";
import { type Abilities, type HostTools, STREAM_ABILITIES, type Turn } from "../../session/turn.ts";
import { meansDisabled } from "../../state/config/environment.ts";
import { loadConfig } from "../../state/config/load.ts";
import { mergeSettings, type Settings } from "../../state/config/settings.ts";
import { dig, own, textOf, tryParse } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import type { ReplyRequest, RequestContext } from "./messages.ts";
import { type CheckedRequest, ConfigError, parseRequest } from "./request.ts";

/** For a plugin that cannot make up ids itself. Each one that this gives counts as used. */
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

/** Answers the lines of `tool-repair repair`. A plugin keeps one for as long as its host runs. */
export class RepairServer {
  private readonly sessions: Sessions;
  private readonly namedConfig: Partial<Settings> | undefined;
  private servesOtherVersion = false;
  private hasGivenVersionNotice = false;

  constructor(
    private readonly hosts: readonly HostTools[],
    { config, schemas }: { config?: string | undefined; schemas?: string | undefined },
  ) {
    this.sessions = new Sessions({ schemaFolder: schemas, validatorsFor: compileOnce });
    this.namedConfig = config === undefined ? undefined : loadConfig(config).given;
  }

  /** A bad line gets an answer that names its fault. `line` is an error if it could not be read. */
  async answer(line: string | Error, number: number): Promise<object> {
    try {
      if (line instanceof Error) throw line;
      if (number === 1) this.servesOtherVersion = isOtherVersion(line);
      const pluginHost = this.servesOtherVersion && textOf(dig(tryParse(line), "host"));
      if (pluginHost) return this.refuseOtherVersion(pluginHost, number);
      const request = parseRequest(line);
      return await (request.host === undefined ? this.answerProgram(request) : this.answerPlugin(request));
    } catch (error) {
      const cause = error instanceof RangeError ? "nested too deeply" : (error as Error).message;
      const session = error instanceof ConfigError && typeof line === "string" && this.pluginSessionOf(line);
      if (error instanceof ConfigError && error.isInFile && !session) throw error;
      const notice = session ? configNotice(cause, session.ports.store) : undefined;
      return { error: `line ${number}: ${cause}`, line: number, notice };
    }
  }

  /** A plugin lets a call through as it was sent when the answer has no decision. */
  private refuseOtherVersion(host: string, number: number): object {
    const install = `tool-repair install ${this.findHost(host)?.name ?? ""}`.trim();
    const notice = this.hasGivenVersionNotice
      ? undefined
      : `tool-repair checks nothing, because this plugin is from another version than the binary (${VERSION}). Run \`${install}\` (with --scope project for a project's plugin), then restart the host.`;
    this.hasGivenVersionNotice = true;
    return { error: `line ${number}: the plugin is from another version`, line: number, notice };
  }

  private pluginSessionOf(line: string): StoredSession | undefined {
    const fields = tryParse(line);
    const host = this.findHost(textOf(dig(fields, "host")));
    return host && this.sessions.get(host, textOf(dig(fields, "session")));
  }

  private findHost(given = ""): HostTools | undefined {
    const [name, major] = given.split("@");
    const host = this.hosts.find((each) => each.name === name);
    return major === undefined ? host : own(host?.majors ?? {}, major);
  }

  private hostNamed(name: string | undefined): HostTools {
    const host = this.findHost(name);
    if (!host) throw new Error(`"host" must be one of ${this.hosts.map((each) => each.name).join(", ")}`);
    return host;
  }

  /** The user's own file is read for each line, so that an edit needs no restart of the host. */
  private readConfig(): Partial<Settings> {
    try {
      return this.namedConfig ?? loadConfig().given;
    } catch (error) {
      throw new ConfigError((error as Error).message, true);
    }
  }

  private turnOf(request: CheckedRequest, abilities: Partial<Abilities>): Turn {
    const {
      defaultMode = "rewrite",
      config,
      history,
      instructions,
      ...fields
    } = { history: undefined, instructions: undefined, ...request };
    const settings = mergeSettings({ mode: defaultMode }, this.readConfig(), config);
    return {
      ...fields,
      settings,
      history: history && (() => history),
      instructions: instructions && (() => instructions),
      abilities: { ...STREAM_ABILITIES, ...abilities },
    };
  }

  /** A line without a host asks only for the engine's outcome. */
  private async answerProgram(request: CheckedRequest): Promise<object> {
    const { ports } = this.sessions.get(undefined, undefined);
    const turn = this.turnOf(request, { canBlock: false });
    if ("tool" in request) return (await check(request, turn, ports)).outcome;
    return publicOutcome(checkReply(request as ReplyRequest, (await toolsOf(turn, ports)).toolbox));
  }

  private async answerPlugin(request: CheckedRequest): Promise<object> {
    const host = this.hostNamed(request.host);
    if (meansDisabled(process.env.TOOL_REPAIR_DISABLE)) {
      if ("tool" in request)
        return { status: "unchecked", arguments: request.arguments, repairs: [], action: "passed" };
      return "content" in request ? { status: "valid", calls: [], content: request.content, action: "passed" } : {};
    }
    const session = this.sessions.get(host, request.session);
    const answer = await this.askSession(session, host, request);
    await session.save();
    return answer;
  }

  private async askSession(session: StoredSession, host: HostTools, request: CheckedRequest): Promise<object> {
    if ("ticket" in request)
      return { note: (await session.afterCall(request, { ...request, text: request.result })).note };
    const { session: id, agent, schema, replyId } = request;
    const turn = this.turnOf(request, {
      canRewrite: !("shown" in request && request.shown),
      reportsResults: replyId !== undefined,
    });
    if ("failedStep" in request) {
      session.recorder.addEvent(
        { event: "error", step: request.failedStep, name: request.errorName },
        turn,
        turn.settings,
      );
      return {};
    }
    turn.logPaths = id && schema === undefined ? await host.findLogs?.(id, agent) : undefined;
    const { mode } = turn.settings;
    const freshId = freshIds(request);
    if ("tool" in request) {
      const ownId = freshId(request.tool);
      const { checked, ...decision } = await session.beforeCall(
        { ...request, id: ownId.callId ?? request.callId },
        turn,
      );
      return { ...checked.outcome, ...decision, ...ownId, mode };
    }
    const { outcome, calls, ...decision } = await session.onReply(request, turn);
    const recovered = calls.map(({ checked: _checked, ...call }) => ({ ...call, ...freshId(call.tool) }));
    return { ...publicOutcome(outcome), ...decision, calls: recovered, ...freshId("note"), mode };
  }
}
