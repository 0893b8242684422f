import type { FamilyName } from "./families/family.ts";
import type { Validators } from "./schema/validators.ts";
import type { Policy } from "./types.ts";

/** The tools of one session, as the engine sees them for one model. */
export interface Toolbox {
  /** Every tool that the model was offered. Without this list, no name is ever changed or refused. */
  offered?: readonly string[] | undefined;
  /** Tools that are known to exist, though there may be others. Used only for "did you mean" suggestions. */
  known?: readonly string[] | undefined;
  /**
   * The MCP servers' names, for a host that calls a tool `server_tool`. Such a name does not show where the prefix
   * ends.
   */
  servers?: readonly string[] | undefined;
  /** For each tool, the other names that the host's table or the user's config allows for it. */
  toolAliases: Readonly<Record<string, readonly string[]>>;
  /** The families that the model belongs to, or `undefined` if neither its name nor a profile tells. */
  families?(): readonly FamilyName[] | undefined;
  validatorsOf(tool: string): Validators | undefined;
  policyOf(tool: string): Policy;
  isIgnored(tool: string): boolean;
  /** Whether a tool takes raw text in place of JSON, as Codex's `apply_patch` does. */
  isFreeForm?: ((tool: string) => boolean) | undefined;
}
