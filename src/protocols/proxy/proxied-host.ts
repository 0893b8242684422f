import type { OfferedTool } from "../../session/turn.ts";

/** What is added to a command so that it talks to the proxy. */
export interface Pointing {
  /** They go straight after the program's name. */
  args?: string[];
  env?: Record<string, string>;
}

/** What a request's history holds, as text. */
export interface Conversation {
  userTexts(): string[];
  resultsOf(tool: string): string[];
}

/** What the proxy needs to know of a host. */
export interface ProxiedHost {
  /** The name of its executable, then that of its package if it differs. */
  programs: readonly string[];
  /** `args` are the user's own. Nothing is written to disk, so the change ends with the run. */
  pointAt(url: string, args: readonly string[]): Pointing | Promise<Pointing>;
  /** Tools that it runs although the request does not list them. */
  unlistedTools?(conversation: Conversation): OfferedTool[];
  /** Whether a result tells of a failure, where its wording settles that. */
  hasFailed?(result: string): boolean | undefined;
}
