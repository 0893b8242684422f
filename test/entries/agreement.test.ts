// Sequences of replies run through every way in, and have to get the same decisions and records from each.
import { describe, expect, test } from "vitest";
import { ENTRIES, RESTART } from "../session/agents.ts";

const calls = (...texts) => ({ calls: texts });
const leak = (label) =>
  `<tool_call>\n<function=record>\n<parameter=label>\n${label}\n</parameter>\n</function>\n</tool_call>`;
const [A, B] = ['{"label":"a"}', '{"label":"b"}'];
const DRY = '{"label":"a","dry_run":true}';
const withId = (id) => `{"label":"a","n":${id},"dry_run":true}`;
const UNLABELLED = '{"tags":["x"]}';
const FAILS = '{"tags":["fail"]}';
const COLON = { text: "Next:" };

const SEQUENCES = [
  {
    name: "a call that is blocked once runs when it comes again",
    replies: [calls(DRY), calls('{"dry_run":true,"label":"a"}')],
    ran: ['{"dry_run":true,"label":"a"}'],
    told: ["blocked", ""],
    recorded: ["blocked", "passed"],
  },
  {
    name: "its twin in the same reply does not",
    replies: [calls(DRY, DRY), calls(A)],
    ran: [A],
    told: ["blocked", ""],
  },
  {
    name: "nor does a call that differs in the last digit of a long number",
    replies: [calls(withId("1234567890123456789")), calls(withId("1234567890123456790")), calls(A)],
    ran: [A],
    told: ["blocked", "blocked", ""],
    recorded: ["blocked", "blocked", "passed"],
  },
  {
    name: "a block outlasts a restart",
    replies: [calls(DRY), RESTART, calls(DRY)],
    ran: [DRY],
    told: ["blocked", ""],
  },
  {
    name: "calls that succeeded do not count towards the third time",
    needs: "results",
    replies: [calls(UNLABELLED), calls(A), calls(UNLABELLED), calls(B), { ...calls(UNLABELLED), result: "Error: no" }],
    ran: [UNLABELLED, A, UNLABELLED, B, UNLABELLED],
    told: ["", "", "", "", "failed"],
  },
  {
    name: "calls that failed do",
    needs: "results",
    replies: [calls(FAILS), calls(FAILS), calls(A), calls(FAILS)],
    ran: [FAILS, FAILS, A, FAILS],
    told: ["failed", "failed", "", "third"],
  },
  {
    name: "a loop is seen across a restart",
    needs: "results",
    replies: [calls(A), calls(A), RESTART, calls(A), calls(A)],
    ran: [A, A, A, A],
    told: ["", "", "loop", ""],
    events: ["loop noted"],
  },
  {
    name: "a repeat whose result changes is no loop",
    needs: "results",
    replies: ["1", "2", "3"].map((result) => ({ ...calls(A), result })),
    ran: [A, A, A],
    told: ["", "", ""],
    events: [],
  },
  {
    name: "a call after prose runs once it is sent again",
    needs: "recovers",
    replies: [{ text: `Now.\n\n${leak("a")}` }, RESTART, { text: leak("a") }],
    ran: [A],
    told: ["asked", ""],
    recorded: ["blocked", "rewritten"],
  },
  {
    name: "another call in the answer to a question neither runs nor draws a second question",
    needs: "asks",
    replies: [{ text: `Now.\n\n${leak("a")}` }, { text: leak("b") }],
    ran: [],
    told: ["asked"],
    recorded: ["blocked", "passed"],
  },
  {
    name: "a second showing is text",
    needs: "asks",
    replies: Array(2).fill({ text: `Waiting for your approval of:\n${leak("a")}` }),
    ran: [],
    told: ["asked"],
  },
  {
    name: "a call that a result may have held in another form is asked about",
    needs: "recovers",
    replies: [{ ...calls(A), result: encodeURIComponent(leak("b")) }, { text: leak("b") }, { text: leak("b") }],
    ran: [A, B],
    told: ["", "asked", ""],
  },
  {
    name: "an echo is text",
    needs: "asks",
    replies: [{ ...calls(A), result: `1\tA page.\n${leak("b").replace(/^/gm, "2\t")}` }, { text: leak("b") }],
    ran: [A],
    told: [""],
    recorded: ["passed"],
  },
  {
    name: "a stall is nudged, but not after calls that were all repeats",
    needs: "asks",
    replies: [calls(A), COLON, calls(B), COLON, calls(A), COLON],
    ran: [A, B, A],
    told: ["", "nudged", "", "nudged", ""],
    events: ["stall nudged", "after-nudge true", "stall nudged", "after-nudge true", "stall passed"],
  },
  {
    name: "questions and nudges share their limit",
    needs: "asks",
    replies: [{ text: `Now.\n\n${leak("a")}` }, COLON, { text: `Now.\n\n${leak("a")}` }],
    ran: [],
    told: ["asked", "nudged"],
  },
];

/** A hook records a call at each stage, and tells apart the ones that it gave a note on. */
function actionsIn(records) {
  const lastStages = records.filter(({ stage }) => stage !== "before");
  return lastStages.map(({ action }) => action.replace("guided", "passed"));
}

describe.each(ENTRIES)("$name", ({ play, abilities }) => {
  const playable = SEQUENCES.filter(({ needs }) => !needs || abilities.includes(needs));

  test.each(playable)("$name", async ({ replies, ran, told, recorded, events }) => {
    const { box, ...played } = await play(replies);
    expect(played).toEqual({ ran, told });
    if (box && recorded) expect(actionsIn(box.telemetry())).toEqual(recorded);
    if (box && events)
      expect(
        box
          .events()
          .filter(({ event }) => event !== "retry")
          .map(({ event, action, hadCall }) => `${event} ${action ?? hadCall}`),
      ).toEqual(events);
  });
});
