import { routeOf, toolboxFor } from "../config/profiles.ts";
import type { Settings } from "../config/settings.ts";
import { checkCall } from "../engine/check-call.ts";
import type { ReplyOutcome, SentReply } from "../engine/check-reply.ts";
import { PREFIX } from "../engine/messages.ts";
import { ANYTHING, type Validators } from "../engine/schema/validators.ts";
import type { Toolbox } from "../engine/toolbox.ts";
import { isFault, type JsonSchema, type Outcome } from "../engine/types.ts";
import { indexPathOf } from "../schemas/log-index.ts";
import { type FoundSchema, findSchema, isUnconfirmed, type SchemaTable } from "../schemas/lookup.ts";
import { type LearnFromLines, SessionLog } from "../schemas/session-log.ts";
import { cacheLearned } from "../schemas/store.ts";
import { RecentMap } from "../util/recent-map.ts";
import type { CheckedCall, SeenCall } from "./checked-call.ts";
import type { HostTools } from "./host-tools.ts";
import type { Turn } from "./turn.ts";

export interface Sources {
  /** Without a host there are no built-in tables, and no learned schemas. */
  host?: HostTools | undefined;
  /** Named by `--schemas`. */
  schemaFolder?: string | undefined;
  /** `compileOnce` in a process that stays, and a `ValidatorCache` in one that ends after a payload. */
  validatorsFor(schema: JsonSchema): Validators;
}

interface Grounds {
  toolbox: Toolbox;
  model: string | undefined;
  schemaOf(tool: string): FoundSchema | undefined;
  /** Whether the logs were read to their end. */
  isCurrent: boolean;
}

/** Every subagent has a log of its own. */
const KEPT_LOGS = 32;

const UNSEEN: Readonly<Record<NonNullable<SeenCall["lacks"]>, Outcome>> = {
  withheld: { status: "unchecked", arguments: "", repairs: [] },
  abridged: {
    status: "rejected",
    arguments: "",
    repairs: [],
    problems: [{ kind: "syntax", path: "" }],
    message: `${PREFIX} The call's arguments are not valid JSON. Send one object in strict JSON; if it is long, send less at once, in several smaller calls.`,
  },
};

/** Hands the engine one session's calls and replies, with the schemas, tables and model that belong to them. */
export class Checker {
  private readonly logs = new RecentMap<string, SessionLog>(KEPT_LOGS);
  private bundled: SchemaTable | undefined;

  /** The logs' indexes are kept in `folder`, if there is one. */
  constructor(
    private readonly sources: Sources,
    private readonly folder: string | undefined,
  ) {}

  async checkCall(call: SeenCall, turn: Turn): Promise<CheckedCall> {
    const grounds = await this.gather(turn, call.tool);
    const checked = this.checkOn(grounds, call, turn.settings);
    // Anything short of a pass has to rest on the very latest that the log says.
    const mayChange = !grounds.isCurrent && !call.lacks && checked.outcome.status !== "valid";
    return mayChange ? this.checkOn(await this.gather(turn), call, turn.settings) : checked;
  }

  async checkReply(reply: SentReply, turn: Turn): Promise<{ outcome: ReplyOutcome; model: string | undefined }> {
    const { toolbox, model } = await this.gather(turn);
    // Most hook runs have no reply, and need not load the grammars.
    const { checkReply } = await import("../engine/check-reply.ts");
    return { outcome: checkReply(reply, toolbox), model };
  }

  hasLearned(): boolean {
    return [...this.logs.values()].some(({ facts }) => facts.tools.size > 0);
  }

  /** Keeps what the logs have taught, for later runs and sessions. */
  save(): void {
    const { host } = this.sources;
    if (!host || !this.folder) return;
    for (const log of this.logs.values()) {
      if (log.facts.tools.size > 0) cacheLearned(host.catalog, log.facts.tools);
      // Last, because what the index holds is not learned again after a kill.
      log.save();
    }
  }

  private checkOn({ toolbox, model, schemaOf }: Grounds, call: SeenCall, { mode }: Settings): CheckedCall {
    if (call.lacks) return { call, outcome: UNSEEN[call.lacks], model };
    const withoutSchema = (): Outcome => checkCall(call, { ...toolbox, validatorsOf: () => ANYTHING });
    let outcome = checkCall(call, toolbox);
    // `assist` lets no cut-off call run, and that fault needs no schema to be seen.
    if (mode === "assist" && outcome.status === "unchecked" && outcome.reason === undefined) {
      const bare = withoutSchema();
      if (bare.problems?.some(({ kind }) => kind === "cut-off")) outcome = bare;
    }
    const tool = outcome.tool ?? call.tool;
    const found = schemaOf(tool);
    if (outcome.message === undefined) return { call, outcome, model, found };
    const restsOnUnconfirmedSchema =
      isFault(outcome.status) && isUnconfirmed(found) && withoutSchema().status === "valid";
    return { call, outcome, model, found, validators: toolbox.validatorsOf(tool), restsOnUnconfirmedSchema };
  }

  private logAt(path: string, learn: LearnFromLines): SessionLog {
    const log = this.logs.get(path) ?? new SessionLog(path, learn, this.folder && indexPathOf(this.folder, path));
    this.logs.set(path, log);
    return log;
  }

  private async gather(turn: Turn, called?: string): Promise<Grounds> {
    const { host, schemaFolder: folder, validatorsFor } = this.sources;
    const learn = host?.learn;
    const logs = learn ? (turn.logPaths ?? []).map((path) => this.logAt(path, learn)) : [];
    const isCurrent = (await Promise.all(logs.map((log) => log.catchUp(called)))).every(Boolean);
    this.bundled ??= (await host?.bundledSchemas()) ?? {};
    const { bundled } = this;

    const lookUp = (tool: string): FoundSchema | undefined => {
      const sent = (turn.tools?.find(({ name }) => name === tool)?.schema as JsonSchema | undefined) ?? turn.schema;
      const given = sent === undefined ? sent : (host?.ownSchema?.(tool, sent) ?? sent);
      const logged = logs.reduce((schema, log) => schema ?? log.schemaOf(tool), turn.loggedSchema?.(tool));
      return findSchema(tool, { given, folder, logged, catalog: host?.catalog, bundled });
    };
    const looked = new Map<string, FoundSchema | undefined>();
    const schemaOf = (tool: string): FoundSchema | undefined => {
      if (!looked.has(tool)) looked.set(tool, lookUp(tool));
      return looked.get(tool);
    };
    const facts = logs.find((log) => log.facts.model !== undefined)?.facts;
    const model = turn.model ?? facts?.model ?? turn.modelIfUnlogged;
    // Claude Code lists the main agent's tools, and a subagent's log may name more.
    const listed = turn.tools?.map(({ name }) => name);
    const loggedNames = (): string[] => logs.flatMap((log) => log.toolNames());
    const toolbox = toolboxFor(turn.settings, routeOf(turn.provider ?? facts?.provider, model), host?.builtIns ?? {}, {
      offered: listed && (listed.includes(called ?? "") ? listed : [...new Set([...listed, ...loggedNames()])]),
      known: turn.knownTools === "logged" ? loggedNames() : turn.knownTools,
      servers: turn.servers,
      validatorsOf(tool) {
        const found = schemaOf(tool);
        return turn.skipSchema ? ANYTHING : found && validatorsFor(found.schema);
      },
    });
    return { toolbox, model, schemaOf, isCurrent };
  }
}
