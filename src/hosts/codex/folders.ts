import { userHome } from "../../config/home.ts";

export function codexHome(): string {
  return process.env.CODEX_HOME || `${userHome()}/.codex`;
}
