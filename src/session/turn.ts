// What an entry hands to the session: its ports once, and a turn with each call or reply.
// Plugins bundle this file, so it imports only types.
import type { StallKind } from "../engine/replies/stall.ts";
import type { Loop } from "../engine/rules/loop.ts";
import type { BuiltIns, Validators } from "../engine/tools.ts";
import type { Call, JsonSchema, RuleName } from "../engine/types.ts";
import type { Settings } from "../state/config/settings.ts";
import type { Files } from "../state/files.ts";
import type { Catalog, SchemaHost } from "../state/schemas/lookup.ts";
import type { Store } from "../state/store.ts";
import type { Recorder } from "../state/telemetry/recorder.ts";

/** What an entry knows about the model request that a call or reply answers. */
export interface Turn extends TurnContext {
  tools: Tools;
  limits: ReplyLimits;
  /** Called only when a call came as text, to tell whether the model merely repeats something that it has read. */
  history(): History | Promise<History>;
  delivery: Delivery;
}

/** The small part of a turn, which is kept until a call's result comes. */
export interface TurnContext {
  settings: Settings;
  origin: Origin;
  ids: TurnIds;
  /** The folder in which the host resolves a relative path. Missing where the tools may run on another machine. */
  cwd?: string | undefined;
}

/** Which model wrote the reply. */
export interface Origin {
  /** As the host names them. The host's log fills in what is missing. */
  provider?: string | undefined;
  model?: string | undefined;
  /** Who served the reply, where a router or the proxy knows better than the host. It is only recorded. */
  servedBy?: string | undefined;
  /** The model's name in the response. It is used where the name in the request shows no model family. */
  servedModel?: string | undefined;
}

export interface TurnIds {
  /** Names a subagent. */
  agent?: string | undefined;
  /** The same from one user message to the next. Our own notes are not user messages. */
  prompt?: string | undefined;
  /** The same for all calls of one reply, and when its request is repeated. The model has seen a block once this changes. */
  reply?: string | undefined;
  /** Set by entries that retry inside one request of their client. Blocks and retries are then counted per request. */
  request?: string | undefined;
}

export interface OfferedTool {
  name: string;
  schema?: unknown;
  /** It takes plain text, and not JSON. */
  freeForm?: boolean | undefined;
}

export interface Tools {
  /** Every tool that the request offers. Without this list no name is changed or refused. */
  offered?: readonly OfferedTool[] | undefined;
  /** Tools that the host runs although the request does not offer them. */
  unlisted?: readonly OfferedTool[] | undefined;
  /** The MCP servers of a host that names their tools `server_tool`. */
  servers?: readonly string[] | undefined;
  /** The called tool's schema, for a caller that does not list its tools. */
  schema?: JsonSchema | undefined;
  /** Reads what the host's logs and the schema folders say. It may stop reading once it has the schema of `called`. */
  lookUp?: ((called?: string) => Promise<Catalog>) | undefined;
  /** The host has validated the call itself, so only the checks that need no schema are left. */
  isValidated?: boolean | undefined;
  /**
   * Who runs the calls, if not a host that we know.
   * - `own-loop`: a program that runs only the offered tools, and relies on us to refuse any other name.
   * - `unknown-client`: it may throw on a name that it did not offer, and may coerce a value of the wrong type.
   */
  runBy?: "own-loop" | "unknown-client" | undefined;
}

/** What a request allows in its reply. */
export interface ReplyLimits {
  /** The tools that the model may call, where it may not call all. */
  allowedTools?: readonly string[] | undefined;
  /** The model may make only one call. */
  singleCall?: boolean | undefined;
  structuredOutput?: boolean | undefined;
  /** The request ends in an assistant message, which the reply continues. */
  prefilled?: boolean | undefined;
  /** The most tokens that the client lets the reply have. */
  maxTokens?: number | undefined;
}

/** The texts that the model has read. */
export interface History {
  /** User messages and tool results. */
  messages: readonly string[];
  /** System and developer messages. */
  instructions: readonly string[];
  /** The provider keeps a part of the conversation that we have not seen. */
  isPartial?: boolean | undefined;
}

/** Which decisions the entry can carry out. The session asks at the moment that it decides. */
export interface Delivery {
  /** Whether the host can be made to run a call that these rules have changed. `repaired` is its new arguments. */
  canApply(rules: readonly RuleName[], repaired?: string): boolean;
  canBlock(): boolean;
  /** Whether the model can be asked for another reply. */
  canAsk(): boolean;
  /** Whether the host goes on by itself after such a stall. Without this function, the host's `resumes` decides. */
  hostResumes?: ((stall: StallKind) => boolean) | undefined;
  /** Whether the entry will call `afterCall`. If not, a decision carries the notes for both success and failure. */
  reportsResults: boolean;
}

/** For an entry that sees the model's reply before the host does, and so can carry out every decision. */
export const FULL_DELIVERY: Delivery = {
  canApply: () => true,
  canBlock: () => true,
  canAsk: () => true,
  reportsResults: true,
};

/** A turn of which nothing is known but the given parts. */
export function newTurn(parts: Pick<Turn, "settings"> & Partial<Turn>): Turn {
  const history = (): History => ({ messages: [], instructions: [] });
  return { origin: {}, ids: {}, tools: {}, limits: {}, history, delivery: FULL_DELIVERY, ...parts };
}

export interface ToolResult {
  /** As the model is shown it, without our notes. */
  text: string;
  failed: boolean;
  /** The host validated the call itself and accepted it, so a mismatch with its schema is not a fault. */
  tolerated?: boolean | undefined;
  /** The host says outright whether the call failed. Otherwise a file tool's `text` has to show that it succeeded. */
  isStatusCertain?: boolean | undefined;
}

/** What is known of a host's tools and habits. */
export interface HostTools extends SchemaHost {
  /** As telemetry names it. */
  name: string;
  builtIns: BuiltIns;
  /** Undoes the host's changes to a tool's own schema. */
  ownSchema?(tool: string, schema: JsonSchema): JsonSchema;
  /** The stalls after which it goes on by itself, so that the model must not be nudged too. */
  resumes?: readonly StallKind[];
  /** Its tool that takes `name` and `arguments`, and calls an unlisted tool. If required, there is no other way to do so. */
  wrapper?: { tool: string; isRequired: boolean };
  /** Whether a repeated call's result only says that it is the same as last time. */
  meansUnchanged?(result: ToolResult): boolean;
  /** Whether it warns the model of this loop itself. `tool` and `result` are of the loop's last call. */
  warnsOfLoop?(loop: Loop, tool: string, result: ToolResult): boolean;
}

/** All that a session can reach. It does no I/O except through these and a turn's functions. */
export interface Ports {
  /** Without a host there are no built-in tables. */
  host?: HostTools | undefined;
  validatorsFor(schema: JsonSchema): Validators;
  store: Store;
  /** Without it, nothing is checked against files. */
  files?: Files | undefined;
  recorder?: Recorder | undefined;
  /** Replaces `countBlock` of decide.ts, for an entry that learns in another way which blocks the model has seen. */
  countBlock?: ((call: Call, due: number, turn: TurnContext) => Promise<number>) | undefined;
}
