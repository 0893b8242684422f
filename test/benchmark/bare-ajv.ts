// The least that any validator of a stream of calls must do.
import { Ajv } from "ajv";
import { useFullJit } from "../../src/util/jit.ts";

useFullJit();
const ajv = new Ajv({ meta: false, validateSchema: false, strict: false });
const validators = new Map();
let valid = 0;
for (const line of (await Bun.stdin.text()).split("\n")) {
  if (line === "") continue;
  const call = JSON.parse(line);
  if (!validators.has(call.tool)) validators.set(call.tool, ajv.compile(call.schema));
  if (validators.get(call.tool)(typeof call.arguments === "string" ? JSON.parse(call.arguments) : call.arguments))
    valid++;
}
await Bun.write(Bun.stdout, `${valid}\n`);
