import { binaryPlaces } from "../../entries/jsonl/binary-places.ts";
import type { EngineProcess } from "../../entries/jsonl/resident-engine.ts";
import { BLANK_BUN_VARIABLES } from "../../state/config/environment.ts";
import type { Claude } from "./mod-api.ts";

/** Claude Code takes at most 4 MiB at a time. */
const PIECE = /[\s\S]{1,1000000}/gu;

async function openEngine($: Claude): Promise<unknown> {
  // Claude Code reads these names from the source, so each is spelled out.
  const variables = {
    TOOL_REPAIR_HOME: await $.env.get("TOOL_REPAIR_HOME"),
    HOME: await $.env.get("HOME"),
    USERPROFILE: await $.env.get("USERPROFILE"),
    PATH: await $.env.get("PATH"),
  };
  const places = binaryPlaces(variables, await $.session.cwd());
  for (const binary of places) {
    if (places.length > 1 && !(await $.fs.exists(binary).catch(() => false))) continue;
    return (await $.process.open({ argv: [binary, "repair"], env: BLANK_BUN_VARIABLES })).token;
  }
  throw new Error("there is no binary");
}

async function readToEnd($: Claude, token: unknown, onOutput: (text: string) => void): Promise<void> {
  for (let piece = await $.process.read({ token }); "text" in piece; piece = await $.process.read({ token }))
    if (piece.stream === "stdout") onOutput(piece.text);
}

async function sendText($: Claude, token: unknown, text: string): Promise<void> {
  for (const piece of text.match(PIECE) ?? []) await $.process.send({ token, text: piece });
}

/** Starts the engine as a mod has to, since it has no Node APIs. Claude Code ends the process with the session. */
export function startFromMod($: Claude, onOutput: (text: string) => void, onEnd: () => void): EngineProcess {
  const opened = openEngine($);
  opened.then((token) => readToEnd($, token, onOutput)).then(onEnd, onEnd);
  let sent: Promise<unknown> = opened;
  return {
    send(text): void {
      sent = sent.then(async () => sendText($, await opened, text)).catch(onEnd);
    },
    kill(): void {
      opened.then((token) => $.process.close({ token })).catch(() => {});
    },
  };
}
