import { meansDisabled } from "../../config/environment.ts";
import { loadConfig } from "../../config/load.ts";
import { mergeSettings, type Settings } from "../../config/settings.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { ALL_POWERS } from "../../session/decide.ts";
import type { HostTools } from "../../session/host-tools.ts";
import { configNotice } from "../../session/notes.ts";
import type { Session } from "../../session/session.ts";
import { Sessions } from "../../session/sessions.ts";
import type { Turn } from "../../session/turn.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import { type CheckedRequest, ConfigError, parseRequest } from "./request.ts";

/** Answers the lines of `tool-repair repair`. A plugin keeps one for as long as its host runs. */
export class RepairServer {
  private readonly sessions: Sessions;
  private readonly namedConfig: Partial<Settings> | undefined;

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
      const request = parseRequest(line);
      return await (request.host === undefined ? this.answerProgram(request) : this.answerPlugin(request));
    } catch (error) {
      const cause = error instanceof RangeError ? "nested too deeply" : (error as Error).message;
      const session = error instanceof ConfigError && typeof line === "string" && this.pluginSessionOf(line);
      if (error instanceof ConfigError && error.isInFile && !session) throw error;
      const notice = session ? configNotice(cause, session.openMemory()) : undefined;
      return { error: `line ${number}: ${cause}`, line: number, notice };
    }
  }

  private pluginSessionOf(line: string): Session | undefined {
    const fields = tryParse(line);
    const host = this.hosts.find(({ name }) => name === dig(fields, "host"));
    return host && this.sessions.get(host, textOf(dig(fields, "session")));
  }

  private hostNamed(name: string | undefined): HostTools {
    const host = this.hosts.find((each) => each.name === name);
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

  private turnOf(request: CheckedRequest): Turn {
    const { defaultMode = "rewrite", config, agent, provider, model, tools, servers, schema } = request;
    const settings = mergeSettings({ mode: defaultMode }, this.readConfig(), config);
    const knownTools = "tool" in request ? request.knownTools : undefined;
    return { settings, agent, provider, model, tools, servers, schema, knownTools };
  }

  private async answerProgram(request: CheckedRequest): Promise<object> {
    const { checker } = this.sessions.get(undefined, undefined);
    const turn = this.turnOf(request);
    if ("tool" in request) return (await checker.checkCall(request, turn)).outcome;
    const { outcome } = await checker.checkReply(request, turn);
    return { ...outcome, calls: outcome.calls.map(({ repairs: _repairs, ...call }) => call) };
  }

  private async answerPlugin(request: CheckedRequest): Promise<object> {
    const host = this.hostNamed(request.host);
    if (meansDisabled(process.env.TOOL_REPAIR_DISABLE)) {
      return "tool" in request
        ? { status: "unchecked", arguments: request.arguments, repairs: [], action: "passed" }
        : { status: "valid", calls: [], content: request.content, action: "passed" };
    }
    const { session: id, agent, schema, defaultMode } = request;
    const session = this.sessions.get(host, id);
    const logPaths = id && schema === undefined ? await host.findLogs?.(id, agent) : undefined;
    const turn = { ...this.turnOf(request), logPaths };
    // Every later plugin names its default mode.
    const canBlock = !(host.firstPluginOnlyRepairs && defaultMode === undefined);
    const powers = { ...ALL_POWERS, canBlock, canRewrite: !("shown" in request && request.shown) };
    const { outcome, ...decision } =
      "tool" in request
        ? await session.decideCall(request, turn, powers)
        : await session.decideReply(request, turn, powers);
    return { ...outcome, ...decision, mode: turn.settings.mode };
  }
}
