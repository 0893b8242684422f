// Finds a tool's schema for a caller that does not give it.
import type { JsonSchema } from "../../engine/types.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { own } from "../../util/values.ts";
import { cacheLearned, readCachedSchema, readNamedSchema } from "./directory.ts";
import { type IndexFolder, type LearnFromLines, SessionLog } from "./session-log.ts";

export type SchemaTable = Readonly<Record<string, JsonSchema>>;

export interface FoundSchema {
  schema: JsonSchema;
  origin: "caller" | "--schemas" | "session log" | "cache" | "bundled table";
  path?: string;
  /** A cached or bundled schema may be stale, or belong to another project's server of the same name. */
  isUnconfirmed?: true;
}

export interface SchemaHost {
  /** The name of the cache folder for its learned schemas. */
  catalog: string;
  bundledSchemas?(): Promise<SchemaTable>;
  learn?: LearnFromLines;
}

/** The schemas and the model's name that a session's logs and the schema folders provide. */
export interface Catalog {
  /** Tries `--schemas`, the log, the cache and the bundled table. `logged` is from a log that the caller read itself. */
  find(tool: string, logged?: JsonSchema): FoundSchema | undefined;
  loggedNames(): string[];
  /** Tools that are known to exist, for a "did you mean". The entry adds them where a wrong name is likely. */
  namesToSuggest?: readonly string[] | undefined;
  model?: string | undefined;
  provider?: string | undefined;
  /** Whether the logs were read to their end. */
  isCurrent: boolean;
}

/** Every subagent has a log of its own. */
const KEPT_LOGS = 32;

/** Finds one session's schemas on disk. */
export class SchemaLookup {
  private readonly logs = new RecentMap<string, SessionLog>(KEPT_LOGS);
  private bundled: SchemaTable | undefined;

  constructor(
    private readonly host: SchemaHost | undefined,
    /** Named by `--schemas`. */
    private readonly namedFolder: string | undefined,
    /** Where the logs' indexes are kept, if anywhere. */
    private readonly indexFolder?: IndexFolder | undefined,
  ) {}

  /** With `called`, no more is read than it takes to find that tool's schema. */
  async read(logPaths: readonly string[], called?: string): Promise<Catalog> {
    const learn = this.host?.learn;
    const logs = learn ? logPaths.map((path) => this.logAt(path, learn)) : [];
    let isCurrent = true;
    for (const log of logs) if (!(await log.catchUp(called))) isCurrent = false;
    const isLogged = called !== undefined && logs.some((log) => log.schemaOf(called) !== undefined);
    if (!isLogged) this.bundled ??= (await this.host?.bundledSchemas?.()) ?? {};
    const { model, provider } = logs.find((log) => log.facts.model !== undefined)?.facts ?? {};
    return {
      find: (tool, logged) =>
        this.find(
          tool,
          logs.reduce((schema, log) => schema ?? log.schemaOf(tool), logged),
        ),
      loggedNames: () => logs.flatMap((log) => log.toolNames()),
      model,
      provider,
      isCurrent,
    };
  }

  /** Saves what was learned from the logs, for later runs and sessions. */
  save(): void {
    for (const log of this.logs.values()) {
      if (!this.host || !log.isWorthSaving() || !this.indexFolder?.isWritable()) continue;
      if (log.facts.tools.size > 0) cacheLearned(this.host.catalog, log.facts.tools);
      // The index is saved last. If we were killed after saving it first, these schemas would never reach the cache.
      log.save();
    }
  }

  private find(tool: string, logged: JsonSchema | undefined): FoundSchema | undefined {
    const named = this.namedFolder === undefined ? undefined : readNamedSchema(this.namedFolder, tool);
    if (named) return { schema: named.schema, origin: "--schemas", path: named.path };
    const hasGap = [...this.logs.values()].some((log) => log.hasGap);
    if (logged !== undefined) return { schema: logged, origin: "session log", ...(hasGap && { isUnconfirmed: true }) };
    const cached = readCachedSchema(tool, this.host?.catalog);
    if (cached) return { schema: cached.schema, origin: "cache", path: cached.path, isUnconfirmed: true };
    const schema = own(this.bundled ?? {}, tool);
    return schema === undefined ? undefined : { schema, origin: "bundled table", isUnconfirmed: true };
  }

  private logAt(path: string, learn: LearnFromLines): SessionLog {
    const log = this.logs.get(path) ?? new SessionLog(path, learn, this.indexFolder);
    this.logs.set(path, log);
    return log;
  }
}
