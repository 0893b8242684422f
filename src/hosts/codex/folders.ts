import { userHome } from "../../state/config/environment.ts";

export function codexHome(): string {
  return process.env.CODEX_HOME || `${userHome()}/.codex`;
}
