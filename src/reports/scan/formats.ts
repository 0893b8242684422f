import { claudeCodeTranscripts } from "../../hosts/claude-code/replay.ts";
import { dshSessionLogs } from "../../hosts/dsh/replay.ts";
import type { LogFormat } from "./log-format.ts";

export const LOG_FORMATS: readonly LogFormat[] = [dshSessionLogs, claudeCodeTranscripts];
