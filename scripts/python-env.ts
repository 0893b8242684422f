// Makes .venv, with the pinned Hermes, Ruff and mypy, and .venv-clients, with the proxy's clients, whose pins clash
// with those of Hermes. Hermes needs Python 3.11, 3.12 or 3.13; set PYTHON if `python3` is none of these.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { ROOT } from "./bundle.ts";

const PYTHON = process.env.PYTHON || "python3";

async function install(name: string, file: string): Promise<void> {
  const [venv, lock] = [join(ROOT, name), join(ROOT, "test/real-hosts/packages", file)];
  if (!existsSync(join(venv, "bin/pip"))) await $`${PYTHON} -m venv ${venv}`;
  // Most of these modules are never imported, and Python compiles the others when they first are.
  await $`${venv}/bin/python -m pip install --quiet --no-deps --no-compile --requirement ${lock}`;
}

await Promise.all([install(".venv", "requirements.txt"), install(".venv-clients", "clients.txt")]);
