// The global setup of the package tests: builds this platform's release, which they reach through release.ts.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PATH_WITH_NODE, ROOT } from "../support/sandbox.ts";

/** Copies the working tree, so that uncommitted changes are tested, and the user's own dist/ is neither used nor changed. */
function snapshotInto(checkout) {
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const file of listed.toString().split("\0"))
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(checkout, file));
  const git = (...args) => execFileSync("git", args, { cwd: checkout, env: { PATH: process.env.PATH } });
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Snapshot");
  symlinkSync(join(ROOT, "node_modules"), join(checkout, "node_modules"));
}

export default function buildRelease(project) {
  const checkout = realpathSync(mkdtempSync(join(tmpdir(), "tool-repair-checkout-")));
  const remove = () => rmSync(checkout, { recursive: true, force: true });
  try {
    snapshotInto(checkout);
    const env = { ...process.env, PATH: PATH_WITH_NODE };
    execFileSync("npm", ["run", "release", "--", `${process.platform}-${process.arch}`], { cwd: checkout, env });
  } catch (error) {
    remove();
    throw error;
  }
  project.provide("checkout", checkout);
  return remove;
}
