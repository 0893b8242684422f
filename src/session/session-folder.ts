import { statePath } from "../config/home.ts";
import { fingerprint } from "../util/read.ts";

export function sessionFolder(session: string): string {
  return statePath("sessions", fingerprint(session));
}
