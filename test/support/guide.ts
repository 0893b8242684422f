// Follows a page of the manual as its reader would, so that no command or example in it can go stale.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ROOT, read, run, write } from "./sandbox.ts";

const BLOCK = /^```(\w+)\n(.*?)^```$/gms;
const FILE_NAME = /[Ss]ave this as `([^`]+)`:\s*$/;
/** A proxy that is given no command runs until it is stopped. */
const KEEPS_RUNNING = /\bproxy --upstream \S+ --port \d+$/;

/** Each block of a page, with the prose before it. */
function blocksOf(page) {
  let end = 0;
  return [...page.matchAll(BLOCK)].map((match) => {
    const prose = page.slice(end, match.index);
    end = match.index + match[0].length;
    return { prose, language: match[1], text: match[2] };
  });
}

/** Matches a shown line in any column widths. `…` stands for any text, and a time for any other time. */
function patternOf(line) {
  const escaped = line.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const loose = escaped.replace(/\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d)?/g, "\\S+").replace(/\s*…\s*/g, ".*");
  return `^\\s*${loose.replace(/ +/g, "\\s+")}\\s*$`;
}

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

async function startService(command, options) {
  const child = spawn("bash", ["-c", `exec ${command}`], { ...options, detached: true });
  const closed = once(child, "close");
  const stop = async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid);
    await closed;
  };
  onTestFinished(stop);
  let printed = "";
  child.stderr.on("data", (chunk) => (printed += chunk));
  await Promise.race([once(child.stdout, "data"), closed]);
  expect(child.exitCode, `${command}\n${printed}`).toBeNull();
}

/**
 * Saves the page's examples, runs its `sh` blocks in order, and expects each `text` block in the output before it.
 * `server` is the URL that stands in for the reader's model server, and `mayFail` matches commands that exit with 1.
 * Blocks that match `skip` are not run.
 */
export async function followGuide(name, { env, cwd, server, mayFail = /$^/, skip = /$^/ }) {
  const page = read(join(ROOT, "docs/guides", name))
    .replaceAll("http://localhost:8000", server)
    .replace(/\b8787\b/g, await freePort());
  let output = "";
  for (const { prose, language, text } of blocksOf(page)) {
    if (skip.test(text)) continue;
    if (language === "text") {
      for (const line of text.split("\n").filter((each) => !/^\s*…?$/.test(each)))
        expect(output).toMatch(new RegExp(patternOf(line), "m"));
    } else if (language !== "sh") {
      write(join(cwd, FILE_NAME.exec(prose)[1]), text);
    } else if (KEEPS_RUNNING.test(text.trim())) {
      await startService(text.trim(), { env, cwd });
    } else {
      const { status, stdout, stderr } = await run("bash", ["-eo", "pipefail", "-c", text], { env, cwd });
      output = stdout + stderr;
      expect(status, text + output).toBe(mayFail.test(text) ? 1 : 0);
    }
  }
}
