import { statSync } from "node:fs";
import { statePath } from "../config/home.ts";
import type { CompiledSchema } from "../engine/schema/compile.ts";
import { reviveValidator } from "../engine/schema/runtime.ts";
import type { Validate, Validators } from "../engine/schema/validators.ts";
import type { JsonSchema } from "../engine/types.ts";
import { saveState } from "../util/files.ts";
import { fingerprint, readState } from "../util/read.ts";
import { dig, isRecord, own, tryParse } from "../util/values.ts";
import { VERSION } from "../version.ts";

export interface CachedValidators extends Validators {
  /** Keeps whatever had to be compiled for the next run. */
  save(): Promise<void>;
}

const ABSOLUTE_PATH = /^(?:[\\/]|[A-Za-z]:[\\/])/;
const WRITABLE_BY_OTHERS = 0o022;

/** The file is code, so it counts only if nobody but this user could have written it. */
async function readTrusted(path: string): Promise<unknown> {
  try {
    const { uid, mode } = statSync(path);
    const trusted = process.platform === "win32" || (uid === process.getuid?.() && !(mode & WRITABLE_BY_OTHERS));
    return trusted ? tryParse((await readState(path)) ?? "") : undefined;
  } catch {
    return undefined;
  }
}

/** Validators from generated code in the state folder. Ajv's compiler loads only for a part that is not there yet. */
export async function cachedValidators(schema: JsonSchema): Promise<CachedValidators> {
  const key = JSON.stringify(schema);
  const path = statePath("validators", `${fingerprint(key)}.json`);
  // A relative state folder would lie inside whatever project the hook runs in.
  const usable = ABSOLUTE_PATH.test(path);
  const stored = usable ? await readTrusted(path) : undefined;
  const storedCode =
    dig(stored, "version") === VERSION && dig(stored, "schema") === key ? dig(stored, "code") : undefined;
  const code = isRecord(storedCode) ? storedCode : {};
  const ready = new Map<string, Validate>();
  const unsaved: string[] = [];
  let compiled: CompiledSchema | undefined;

  const load = (pointer: string): Validate => {
    const source = own(code, pointer);
    try {
      if (typeof source === "string") return reviveValidator(source);
    } catch {
      // Damaged: compiled afresh below.
    }
    // The engine is synchronous, so this cannot be an `import()`.
    compiled ??= (require("../engine/schema/compile.ts") as typeof import("../engine/schema/compile.ts")).compileSchema(
      schema,
    );
    const validate = compiled.at(pointer);
    unsaved.push(pointer);
    return validate;
  };

  return {
    schema,
    at(pointer: string): Validate {
      const validate = ready.get(pointer) ?? load(pointer);
      ready.set(pointer, validate);
      return validate;
    },
    async save(): Promise<void> {
      if (!compiled || unsaved.length === 0 || !usable) return;
      for (const pointer of unsaved.splice(0)) code[pointer] = compiled.sourceAt(pointer);
      saveState(path, JSON.stringify({ version: VERSION, schema: key, code }));
    },
  };
}
