import { claudeCode } from "./claude-code/host.ts";
import { dsh, dshCodex } from "./dsh/host.ts";
import { hermes } from "./hermes/host.ts";
import type { HookHost, Host } from "./host.ts";
import { openCode } from "./opencode/host.ts";

export const HOSTS: readonly Host[] = [claudeCode, dsh, openCode, hermes];
export const HOOK_HOSTS: readonly HookHost[] = [claudeCode, dsh, dshCodex];
