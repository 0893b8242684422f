import type { Wiring } from "../install/wiring.ts";
import { claudeCodeWiring } from "./claude-code/wiring.ts";
import { dshWiring } from "./dsh/wiring.ts";
import { hermesWiring } from "./hermes/wiring.ts";
import { openCodeWiring } from "./opencode/wiring.ts";

/** Apart from the registry, which the hook loads. */
export const WIRINGS: readonly Wiring[] = [claudeCodeWiring, dshWiring, openCodeWiring, hermesWiring];
