import { join } from "node:path";
import { expandHome, userHome } from "../../state/config/environment.ts";

export function agentFolder(): string {
  return expandHome(process.env.PI_CODING_AGENT_DIR) || join(userHome(), ".pi", "agent");
}

export function sessionsFolder(): string {
  return expandHome(process.env.PI_CODING_AGENT_SESSION_DIR) || join(agentFolder(), "sessions");
}
