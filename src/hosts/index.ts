import { claudeCode } from "./claude-code/host.ts";
import { codex } from "./codex/host.ts";
import { dsh } from "./dsh/host.ts";
import { hermes } from "./hermes/host.ts";
import type { Host } from "./host.ts";
import { kilo, openCode } from "./opencode/host.ts";
import { pi } from "./pi/host.ts";
import { qwen } from "./qwen/host.ts";

export const HOSTS: readonly Host[] = [claudeCode, dsh, openCode, hermes, pi, kilo, codex, qwen];
export const HOOK_DIALECTS = HOSTS.flatMap((host) => host.hooks?.() ?? []);
