// Makes .venv, with the pinned Hermes, Ruff and mypy. Hermes needs Python 3.11, 3.12 or 3.13.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { ROOT } from "./bundle.ts";

const VENV = join(ROOT, ".venv");
const LOCK = join(ROOT, "test/real-hosts/packages/requirements.txt");

if (!existsSync(join(VENV, "bin/pip"))) await $`python3 -m venv ${VENV}`;
await $`${VENV}/bin/python -m pip install --quiet --no-deps --requirement ${LOCK}`;
