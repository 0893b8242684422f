// Never worse than the bare host: the same sloppy calls through each real host, bare and with tool-repair.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { conversation } from "./support/conversation.ts";
import { call, cutOffCalls } from "./support/faults.ts";
import { createHostSandbox } from "./support/launch.ts";
import { OURS } from "./support/notes.ts";
import { guardedSandbox, ROUTES, routeNamed } from "./support/routes.ts";
import { lightServers, playwrightServer, servePage } from "./support/servers.ts";
import { browserCalls, sloppyCalls } from "./support/sloppy-calls.ts";

/** Every route takes many minutes, so that is left to `npm run test:differential`, which the release check runs. */
const PLAYED = process.env.DIFFERENTIAL === "all" ? ROUTES : [routeNamed("Claude Code plugin")];
const BROWSER_HOSTS = ["claude-code", "dsh", "opencode"];

const page = servePage();
const bareRuns = new Map();
const counts = [];

/** Sends each call, and sends it once more if we blocked it, as a model would. */
function* send(calls, replies) {
  for (const { id, kind, tool, sent, works } of calls) {
    const reply = conversation([yield [call(id, tool, sent)]]).replyTo(id);
    replies[id] = { reply, worked: works.test(reply) };
    if (replies[id].worked || kind === "failing" || !reply.includes(OURS)) continue;
    const again = conversation([yield [call(`${id}_again`, tool, sent)]]).replyTo(`${id}_again`);
    replies[id].workedAgain = works.test(again);
  }
}

async function playCalls({ host, dialect }, play, sandbox, lastTurns = []) {
  const hasBrowser = BROWSER_HOSTS.includes(host);
  const calls = [
    ...sloppyCalls(dialect, sandbox.workspace),
    ...(hasBrowser ? browserCalls(dialect, page.url.href) : []),
  ];
  const servers = { ...lightServers(sandbox), ...(hasBrowser && { playwright: playwrightServer(sandbox) }) };
  const replies = {};
  function* turns() {
    yield* send(calls, replies);
    yield* lastTurns;
  }
  const run = await play(sandbox, { servers, turns: turns() });
  return { run, calls: calls.map((each) => ({ ...each, ...replies[each.id] })) };
}

describe.each(PLAYED)("$title", (route) => {
  let sandbox, run, calls;
  const ofKind = (kind) => calls.filter((each) => each.kind === kind);
  const described = (list) => list.map(({ id, reply }) => `${id}: ${reply}`);

  beforeAll(async () => {
    if (!bareRuns.has(route.bareKey))
      bareRuns.set(route.bareKey, await playCalls(route, route.playBare, createHostSandbox()));
    const bare = bareRuns.get(route.bareKey).calls;
    sandbox = await guardedSandbox(route);
    const file = join(sandbox.workspace, "cut.txt");
    const cutOff = ["cut", "cut_again"].map((id) => cutOffCalls(id, route.dialect, file));
    ({ run, calls } = await playCalls(route, route.play, sandbox, cutOff));
    calls = calls.map((each, index) => ({ ...each, workedBare: bare[index].worked }));
    counts.push({ title: route.title, calls });
  }, 600_000);

  test("the bare host runs the calls that the servers tolerate, and not those that they refuse", () => {
    const onServers = ofKind("tolerated").filter(
      ({ tool }) => ![route.dialect.bash, route.dialect.read].includes(tool),
    );
    const ran = onServers.filter(({ workedBare }) => workedBare);
    if (route.dialect.validatesMcpCalls) expect(ran).not.toEqual([]);
    else expect(ran).toEqual(onServers);
    expect(ofKind("failing").filter(({ workedBare }) => workedBare)).toEqual([]);
  });

  test("a call that works bare works first time, or when sent again if it is of a kind that is blocked once", () => {
    // A bridge cannot apply a repair, so there a wrong type remains.
    const blockedOnce = ["doubtful", ...(route.via === "bridge" ? ["repairable", "mixed"] : [])];
    const lost = calls.filter(
      ({ kind, workedBare, worked, workedAgain }) =>
        workedBare && !worked && !(workedAgain && blockedOnce.includes(kind)),
    );
    expect(described(lost)).toEqual([]);
  });

  if (route.seesReplies)
    test("a repairable call works first time", () => {
      expect(described(ofKind("repairable").filter(({ worked }) => !worked))).toEqual([]);
    });

  test("a doubtful call is blocked at first", () => {
    expect(described(ofKind("doubtful").filter(({ worked, reply }) => worked || !reply.includes(OURS)))).toEqual([]);
  });

  test("a call that fails gets guidance with the tool's own error", () => {
    expect(described(ofKind("failing").filter(({ reply }) => !reply.includes(OURS)))).toEqual([]);
    if (!route.dialect.validatesMcpCalls) expect(run.replyTo("no_id")).toContain("a ticket needs an id");
  });

  test("a cut-off call never runs, even when it is sent again", () => {
    expect(existsSync(join(sandbox.workspace, "cut.txt"))).toBe(false);
    expect(run.replyTo("cut_again")).toContain(OURS);
  });
});

afterAll(() => {
  page.stop(true);
  const row = (title, calls) => {
    const bare = calls.filter(({ workedBare }) => workedBare);
    const columns = [
      calls,
      bare,
      bare.filter(({ worked }) => worked),
      bare.filter(({ workedAgain }) => workedAgain),
      bare.filter(({ worked, workedAgain }) => !worked && !workedAgain),
      calls.filter(({ workedBare, worked }) => worked && !workedBare),
    ];
    return `| ${title} | ${columns.map(({ length }) => length).join(" | ")} |`;
  };
  const heading = "| route | calls | work bare | still work first time | work when sent again | lost | gained |";
  const rows = counts.map(({ title, calls }) => row(title, calls));
  const all = counts.flatMap(({ calls }) => calls);
  console.log([heading, `${"| --- ".repeat(7)}|`, ...rows, row("all", all)].join("\n"));
});
