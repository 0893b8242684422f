// Builds the library. npm runs this after `npm ci`, before `npm pack`, and in its clone of a git URL.
import { execSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

// With `npm install --global`, npm leaves its clone without dependencies.
if (!existsSync("node_modules/typescript")) {
  execSync("npm ci --global=false --location=project --prefix=. --include=dev --ignore-scripts", { stdio: "inherit" });
}
// A file whose source is gone would otherwise be packed too.
rmSync("dist/lib", { recursive: true, force: true });
execSync("tsc -p tsconfig.library.json", { stdio: "inherit" });
