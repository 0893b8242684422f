import { policyFor, routeOf } from "../config/profiles.ts";
import type { Settings } from "../config/settings.ts";
import { ANYTHING, type Validators } from "../engine/schema/validators.ts";
import { isPlainlyValid } from "../engine/screen.ts";
import { isFault, type Outcome, type Policy } from "../engine/types.ts";
import type { SentArguments } from "../protocols/hook/dialect.ts";
import { type FoundSchema, findSchema, isUnconfirmed } from "../schemas/lookup.ts";
import { SessionLog } from "../schemas/session-log.ts";
import type { CachedValidators } from "../schemas/validator-cache.ts";
import { own } from "../util/values.ts";
import { isBeyondDoubt } from "./beyond-doubt.ts";
import type { HostTools as Host } from "./host-tools.ts";
import type { SessionMemory } from "./memory.ts";

/** An outcome that has `arguments` only where the engine had to read them as text. */
export type Verdict = Omit<Outcome, "arguments"> & { arguments?: string };

export interface Question {
  tool: string;
  sent: SentArguments;
  /** As the host names them. The session log fills in what is missing. */
  model?: string | undefined;
  provider?: string | undefined;
  schema?: FoundSchema | undefined;
  knownTools?: readonly string[] | undefined;
  /** The host has validated the call itself, so only checks that need no schema are left. */
  skipSchema?: boolean | undefined;
}

export interface Examination {
  verdict: Verdict;
  found: FoundSchema | undefined;
  model: string | undefined;
  /** The verdict stands or falls with a schema that no session log confirmed. */
  restsOnUnconfirmedSchema: boolean;
}

interface Grounds {
  found: FoundSchema | undefined;
  model: string | undefined;
  policy: Policy;
}

/** Judges the calls of one session with the schemas, aliases and model that its host gives them. */
export class Examiner {
  /** By the schema's text. */
  private readonly used = new Map<string, CachedValidators>();
  private foundFault = false;

  private constructor(
    private readonly host: Host,
    private readonly settings: Settings,
    private readonly logs: readonly SessionLog[],
    private readonly memory: SessionMemory,
    private readonly schemaFolder: string | undefined,
  ) {}

  static async open(
    host: Host,
    settings: Settings,
    memory: SessionMemory,
    logPaths: string[],
    schemaFolder?: string,
  ): Promise<Examiner> {
    const { learn } = host;
    const logs = learn ? await Promise.all(logPaths.map((path) => SessionLog.open(path, learn, memory.folder))) : [];
    return new Examiner(
      host,
      settings,
      logs.filter((log) => log !== undefined),
      memory,
      schemaFolder,
    );
  }

  async examine(question: Question): Promise<Examination> {
    const { value } = question.sent;
    const grounds = await this.gather(question, false);
    const { found, model, policy } = grounds;
    let isValid = isBeyondDoubt(value, question.skipSchema || found?.schema, policy.markerFamilies);
    if (!isValid && value !== undefined) {
      const validators = await this.validatorsFor(question, grounds);
      isValid = validators !== undefined && isPlainlyValid(value, validators, policy);
    }
    if (!isValid) return this.judge(question);
    return { verdict: { status: "valid", repairs: [] }, found, model, restsOnUnconfirmedSchema: false };
  }

  /** For a call whose arguments are out of reach. */
  async modelOf(tool: string): Promise<string | undefined> {
    await this.logs[0]?.schemaOf(tool, false);
    return this.logs[0]?.model;
  }

  /** Keeps what was learned and compiled, for later runs. */
  async save(): Promise<void> {
    for (const validators of this.used.values()) await validators.save();
    if (this.logs.some((log) => log.learned.size > 0) || this.foundFault) await this.memory.tidyOnce();
    for (const log of this.logs) {
      if (log.learned.size > 0 && this.memory.folder) {
        (await import("../schemas/store.ts")).cacheLearned(this.host.catalog, log.learned);
      }
      // Last, because what the index holds is not learned again after a kill.
      await log.save();
    }
  }

  private async validatorsFor({ skipSchema }: Question, { found }: Grounds): Promise<Validators | undefined> {
    if (skipSchema) return ANYTHING;
    if (!found) return undefined;
    const key = JSON.stringify(found.schema);
    const known = this.used.get(key);
    if (known) return known;
    const validators = await (await import("../schemas/validator-cache.ts")).cachedValidators(found.schema);
    this.used.set(key, validators);
    return validators;
  }

  private async gather(question: Question, latest: boolean): Promise<Grounds> {
    const { tool } = question;
    const { host, logs } = this;
    const found = question.schema ?? (await findSchema(tool, { folder: this.schemaFolder, logs, host }, latest));
    const model = question.model ?? logs[0]?.model;
    const route = routeOf(question.provider ?? logs[0]?.provider, model);
    const policy = policyFor(this.settings, tool, route, own(host.builtIns, tool));
    return { found, model, policy };
  }

  /** Anything short of a plain pass is judged by the very latest that the log says. */
  private async judge(question: Question): Promise<Examination> {
    const grounds = await this.gather(question, true);
    const { found, model, policy } = grounds;
    const validators = await this.validatorsFor(question, grounds);
    const { checkArguments: judge } = await import("../engine/check-arguments.ts");
    const call = { tool: question.tool, policy, text: await question.sent.text() };
    const knownTools = found ? undefined : (question.knownTools ?? this.logs.flatMap((log) => log.toolNames()));
    const verdict = judge({ ...call, validators, knownTools });
    this.foundFault ||= isFault(verdict.status);
    const restsOnUnconfirmedSchema =
      isFault(verdict.status) && isUnconfirmed(found) && judge({ ...call, validators: ANYTHING }).status === "valid";
    return { verdict, found, model, restsOnUnconfirmedSchema };
  }
}
