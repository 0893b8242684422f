import { join } from "node:path";
import { HOST_MODULES } from "../launch.ts";
import { openCodeLike } from "./opencode.ts";

export const kilo = openCodeLike("kilo", join(HOST_MODULES, "@kilocode/cli-linux-x64/bin/kilo"));
