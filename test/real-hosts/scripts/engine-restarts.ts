// A plugin keeps one `tool-repair repair` child. These tests count its starts, and never measure time.
import { chmodSync, existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { BINARY, read, readLines, write } from "../../support/sandbox.ts";
import { call } from "../support/faults.ts";

const MAX_CALLS_TO_RECOVER = 30;
/** A fault that no host mends or refuses by itself. */
const LINKED = "/x/[f.md](http://f.md)";
const UNLINKED = "/x/f.md";

/** Stands in for the installed binary. It notes each engine's id, and keeps command hooks out of the way. */
const standIn = (folder) => `#!/bin/sh
[ "$1" = repair ] || exit 0
echo $$ >> '${folder}/starts'
if [ -e '${folder}/hang' ]; then exec 3>&1; exec cat >> '${folder}/unanswered'; fi
exec '${BINARY}' "$@"
`;

function isRunning(id) {
  const state = Bun.spawnSync(["ps", "-o", "stat=", "-p", String(id)]).stdout.toString();
  return /^\s*[^Z\s]/.test(state);
}

const until = (condition) => vi.waitUntil(condition, { timeout: 20_000 }).catch(() => false);

engineRestarts.appliesTo = ({ via }) => via === "plugin";

export function engineRestarts(route, scene) {
  const startsAt = {};
  let sandbox, binary;
  const starts = () => readLines(join(sandbox.root, "starts"));
  const received = (label) => readLines(sandbox.mcpLog).find((input) => input.label === label);
  const wasRepaired = (label) => received(label)?.file_path === UNLINKED;
  const hungLabels = ["hung_1", "hung_2", "hung_3", "hung_4"];

  async function killEngines() {
    const running = starts().filter(isRunning);
    for (const id of running) process.kill(id, "SIGKILL");
    await until(() => !running.some(isRunning));
  }

  /** A turn with one faulty call, sent once `prepare` is done. */
  const faulty = (label, prepare) => async () => {
    await prepare?.();
    startsAt[label] = starts().length;
    return [call(label, route.dialect.mcp, { label, file_path: LINKED })];
  };

  function* turns() {
    const hang = join(sandbox.root, "hang");
    yield faulty("first", () => until(() => starts().length > 0));
    yield faulty("second");
    yield faulty("third");
    yield faulty("killed", killEngines);
    yield faulty("restarted");
    yield faulty("missing", () => {
      renameSync(binary, `${binary}.away`);
      return killEngines();
    });
    yield faulty(hungLabels[0], () => {
      write(hang, "");
      renameSync(`${binary}.away`, binary);
    });
    for (const label of hungLabels.slice(1)) yield faulty(label);
    rmSync(hang);
    for (let attempt = 0; attempt < MAX_CALLS_TO_RECOVER && !wasRepaired(`later_${attempt - 1}`); attempt++)
      yield faulty(`later_${attempt}`, () => Bun.sleep(500));
  }

  function prepare() {
    ({ sandbox } = scene);
    binary = join(sandbox.state, "bin/tool-repair");
    rmSync(binary);
    chmodSync(write(binary, standIn(sandbox.root)), 0o755);
  }

  test("one engine starts as the plugin loads, and answers every call", () => {
    expect([startsAt.first, startsAt.killed]).toEqual([1, 1]);
    expect(["first", "second", "third"].filter(wasRepaired)).toHaveLength(3);
  });

  test("a killed engine is restarted", () => {
    expect(received("killed")).toBeDefined();
    expect(wasRepaired("restarted")).toBe(true);
    expect(startsAt.missing).toBe(2);
  });

  test("without an engine, or with a hung one, calls run as they were sent", () => {
    for (const label of ["missing", ...hungLabels]) expect(received(label)).toEqual({ label, file_path: LINKED });
  });

  test("only one call waits for a hung engine, and repairs resume once an engine answers", () => {
    const file = join(sandbox.root, "unanswered");
    const unanswered = existsSync(file) ? read(file) : "";
    expect(hungLabels.filter((label) => unanswered.includes(label))).toHaveLength(1);
    expect(scene.run.mcpCalls.at(-1).file_path).toBe(UNLINKED);
  });

  test("no engine outlives its host", async () => {
    await until(() => !starts().some(isRunning));
    expect(starts().filter(isRunning)).toEqual([]);
  });

  return { prepare, turns };
}
