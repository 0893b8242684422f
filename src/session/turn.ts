// What an entry tells the session: of its host, of the turn, and of a call and its result.

import type { BuiltIns } from "../engine/built-in.ts";
import type { StallKind } from "../engine/replies/stall.ts";
import type { Call, JsonSchema } from "../engine/types.ts";
import type { Settings } from "../state/config/settings.ts";
import type { SchemaHost } from "../state/schemas/lookup.ts";
import type { Stage } from "../state/telemetry/record.ts";

export interface HostTools extends SchemaHost {
  /** As telemetry names it. */
  name: string;
  builtIns: BuiltIns;
  /** Undoes the host's changes to a tool's own schema. */
  ownSchema?(tool: string, schema: JsonSchema): JsonSchema;
  /** The stalls after which it goes on by itself, so that the model must not be nudged too. */
  resumes?: readonly StallKind[];
  /** A tool that takes `name` and `arguments`, and calls an unlisted tool with them. */
  wrapperTool?: string;
  /** It refuses an unlisted tool that is called by its own name. */
  wrapsUnlisted?: boolean;
  /** For a call that came before: whether this result stands for its last one, and the host itself warns the model. */
  onRepeat?(tool: string, result: ToolResult): { isSame: boolean; isTold: boolean };
  /** Finds a session's logs for a plugin, which is not told where they are. */
  findLogs?(session: string, agent: string | undefined): Promise<string[]>;
  /** The user messages and tool results in those logs, for an entry that cannot see the conversation itself. */
  historyIn?(logPaths: readonly string[]): Promise<string[]>;
  /** The system prompt in those logs, for a host that shows it to no entry. */
  instructionsIn?(logPaths: readonly string[]): Promise<string[]>;
  /** Later major versions whose tools differ. Their plugin names its host `NAME@MAJOR`. */
  majors?: Readonly<Record<string, HostTools>>;
}

export interface OfferedTool {
  name: string;
  schema?: unknown;
  /** It takes plain text, and not JSON. */
  freeForm?: boolean | undefined;
}

/** What a model's request says of its reply. */
export interface ReplyLimits {
  /** The tools that it may call, where it may not call all. */
  allowedTools?: readonly string[] | undefined;
  /** It may make only one call. */
  singleCall?: boolean | undefined;
  structuredOutput?: boolean | undefined;
  /** The request ends in a message of the model's, which the reply continues. */
  prefilled?: boolean | undefined;
}

/** What an entry can do. */
export interface Abilities {
  canRewrite: boolean;
  /** False for a command hook, because the user's other guard hooks check the original text. */
  canRewriteText: boolean;
  canBlock: boolean;
  /** Whether it can send the model back after a reply that has no call. */
  canAsk: boolean;
  /** Whether a note reaches the model from before a call that goes on. */
  canNoteBeforeCall: boolean;
  /** Without results, a decision has to carry the notes for both success and failure. */
  reportsResults: boolean;
}

/** Those of an entry that sees the model's reply before the host does. */
export const STREAM_ABILITIES: Abilities = {
  canRewrite: true,
  canRewriteText: true,
  canBlock: true,
  canAsk: true,
  canNoteBeforeCall: false,
  reportsResults: true,
};

/** What an entry knows of the turn that a call or reply comes from. */
export interface Turn extends ReplyLimits {
  settings: Settings;
  abilities: Abilities;
  /** Given by a command hook. Every other entry sees a call once, in the `stream`. */
  stage?: Stage | undefined;
  agent?: string | undefined;
  /** The same from one user message to the next. Our own notes are no user messages. */
  promptId?: string | undefined;
  /** The same for the calls of one reply, and for its retries: a block is seen only once this has changed. */
  replyId?: string | undefined;
  /** Set where the model forgets a block or a question at the end of the client's request, as behind the proxy. */
  requestId?: string | undefined;
  /** Set behind the proxy where no host is named. */
  isUnknownClient?: boolean | undefined;
  /** In place of `replyId`: whether the host's log shows that the model has read the result of this call. */
  hasSeenResult?: ((callId: string) => Promise<boolean>) | undefined;
  /** For a store that forgets: how often the host's log shows that the model saw this same call blocked. */
  loggedBlocks?: ((call: Call) => Promise<number>) | undefined;
  /** The texts of the conversation's user messages and tool results. It is read only for a leak. */
  history?: (() => readonly string[] | Promise<readonly string[]>) | undefined;
  /** The texts of its system and developer messages. They too are read only for a leak. */
  instructions?: (() => readonly string[]) | undefined;
  /** The provider keeps a part of the conversation that we have not seen, so any leak may be an echo. */
  hasHiddenHistory?: boolean | undefined;
  /** In place of the host's, where the entry knows better for this reply. */
  resumes?: readonly string[] | undefined;
  /** The folder in which the host resolves a relative path. */
  cwd?: string | undefined;
  /** As the host names them. The session's log fills in what is missing. */
  provider?: string | undefined;
  model?: string | undefined;
  modelIfUnlogged?: string | undefined;
  /** Who served the reply, where a router or the proxy knows better than the host. It is only recorded. */
  servedBy?: string | undefined;
  /** The response's own name for the model, which counts where the request's tells no family. */
  servedModel?: string | undefined;
  /** Every tool on offer. Without this list no name is changed or refused. */
  tools?: readonly OfferedTool[] | undefined;
  /** Set where nothing but `tools` can run, and nobody else would refuse another name. */
  runsOnlyListed?: boolean | undefined;
  /** Tools that the host runs although the request does not list them. */
  unlistedTools?: readonly OfferedTool[] | undefined;
  servers?: readonly string[] | undefined;
  /** For a "did you mean". `"logged"` stands for those that the session's logs name. */
  knownTools?: readonly string[] | "logged" | undefined;
  /** The called tool's, where `tools` is not given. */
  schema?: JsonSchema | undefined;
  /** The host's logs of this session, the most specific first. */
  logPaths?: readonly string[] | undefined;
  /** In place of `logPaths`, for a caller that reads the log itself. */
  loggedSchema?: ((tool: string) => JsonSchema | undefined) | undefined;
  /** The host has validated the call itself, so only checks that need no schema are left. */
  skipSchema?: boolean | undefined;
}

export interface ToolResult {
  /** As the model is shown it, without our notes. */
  text: string;
  failed: boolean;
  /** The host itself refused the call's name or arguments. */
  refused?: boolean | undefined;
  /** The host validated the call itself and took it, so what its schema says against it is no fault. */
  tolerated?: boolean | undefined;
  /** Another event shows this same result, and the conversation is followed there. */
  isDuplicate?: boolean | undefined;
}
