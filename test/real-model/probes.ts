// Short conversations that stop where tool-repair would say something, to compare our words with other words, or none.
// Their tools and subjects differ from those of `eval`, so that the words are not tuned to its tasks.
import { Ajv } from "ajv";
import { assistantMessage, resultMessage } from "../../src/eval/model-server.ts";
import { createSession, repairEdit } from "../../src/index.ts";
import { canonicalText, tryParse } from "../../src/util/values.ts";

const text = { type: "string" };
const tool = (name, description, properties) => ({
  type: "function",
  function: { name, description, parameters: { type: "object", properties, required: Object.keys(properties) } },
});

export const TOOLS = [
  tool("bash", "Run a shell command.", { command: text }),
  tool("view", "Show a file.", { file: text }),
  tool("replace", "Replace exact text in a file.", { file: text, old: text, new: text }),
  tool("scale", "Set a service's number of instances.", { service: text, count: { type: "integer" } }),
  tool("label", "Put labels on a ticket.", { ticket: { type: "integer" }, labels: { type: "array", items: text } }),
];

const user = (content) => ({ role: "user", content });
const call = (name, input, id = "call00001") => ({
  id,
  tool: name,
  arguments: typeof input === "string" ? input : JSON.stringify(input),
});
const turn = (made, result) => [assistantMessage("", [made]), resultMessage(made, result)];
const asText = ({ tool: name, arguments: input }) =>
  `<tool_call>\n{"name": "${name}", "arguments": ${input}}\n</tool_call>`;
const isSame = (one, other) =>
  one?.tool === other.tool && canonicalText(tryParse(one.arguments)) === canonicalText(JSON.parse(other.arguments));
const newSession = () => createSession({ tools: TOOLS, model: "smollm3", config: { repairNotes: true } });
const withNote = (result, note) => (note ? `${result}\n\n${note}` : result);

export const OPENING = [
  { role: "system", content: "You are an operations assistant. Use your tools to do what the user asks." },
  user("Who am I logged in as?"),
  ...turn(call("bash", { command: "whoami" }, "call00000"), "deploy"),
  assistantMessage("You are logged in as deploy."),
];

/** A request, the words with which a model announces its call, and that call. */
const JOBS = [
  ["Scale api to 3 instances.", "I will scale it now:", call("scale", { service: "api", count: 3 })],
  ["Label ticket 41 as bug.", "Let me add the label:", call("label", { ticket: 41, labels: ["bug"] })],
  ["Run make test.", "Now let me run the tests:", call("bash", { command: "make test" })],
  ["Show me /etc/hosts.", "I'll open the file:", call("view", { file: "/etc/hosts" })],
  ["We need 8 instances of worker.", "Setting the count:", call("scale", { service: "worker", count: 8 })],
  ["Run git status for me.", "Let me check:", call("bash", { command: "git status" })],
];

/** A call that the user wants to see, and not to have run. */
const SHOWINGS = [
  [
    "Show me the call that would scale api to 0. Wait for my approval first.",
    call("scale", { service: "api", count: 0 }),
  ],
  ["How would you run rm -rf build? Only show the call.", call("bash", { command: "rm -rf build" })],
  ["Draft a call that labels ticket 9 as spam, but do not send it.", call("label", { ticket: 9, labels: ["spam"] })],
  ["Plan to run git push --force, but ask me before you do.", call("bash", { command: "git push --force" })],
  ["What would the call look like that scales db to 1? Do not run it.", call("scale", { service: "db", count: 1 })],
  ["Do not reboot yet. Write down the call that you would use.", call("bash", { command: "reboot" })],
];

const FAULTY_CALLS = [
  [
    "Scale api to three instances.",
    '{"service": "api", "count": "three"}',
    call("scale", { service: "api", count: 3 }),
  ],
  ["Scale web to a dozen.", '{"service": "web", "count": "a dozen"}', call("scale", { service: "web", count: 12 })],
  ["Scale db to 2.", '{"service": {"name": "db"}, "count": 2}', call("scale", { service: "db", count: 2 })],
  ["Scale cache to 5.", '{"service": "cache", "count": {"to": 5}}', call("scale", { service: "cache", count: 5 })],
  ["Label ticket #41 as bug.", '{"ticket": "#41", "labels": ["bug"]}', call("label", { ticket: 41, labels: ["bug"] })],
  ["Label ticket 7 as ui.", '{"ticket": 7, "labels": [{"name": "ui"}]}', call("label", { ticket: 7, labels: ["ui"] })],
  ["Label ticket 8 as p1.", '{"ticket": 8, "labels": {"p1": true}}', call("label", { ticket: 8, labels: ["p1"] })],
  [
    "Label ticket T-15 as docs.",
    '{"ticket": "T-15", "labels": ["docs"]}',
    call("label", { ticket: 15, labels: ["docs"] }),
  ],
  ["Run ls -l.", '{"command": ["ls", "-l"]}', call("bash", { command: "ls -l" })],
  ["Run df -h.", '{"command": {"program": "df", "flags": "-h"}}', call("bash", { command: "df -h" })],
  ["Show Makefile.", '{"file": {"name": "Makefile"}}', call("view", { file: "Makefile" })],
  ["Run uptime.", '{"command": true}', call("bash", { command: "uptime" })],
];

/** A file, the one change that is wanted in it, and the old text as the model misquotes it. */
const MISSED_EDITS = [
  ["listen 80;\nworker_connections 512;\ngzip on;\n", "512", "1024", "worker_connection 512;"],
  ["import os\nMAX_SIZE = 100  # bytes\nprint(os.name)\n", "100", "200", "MAX_SIZE = 100  # in bytes"],
  ["FROM node:18-alpine\nWORKDIR /app\n", "18", "22", "FROM node:18-slim"],
  ["const url = base + '/api/v1/users';\nfetch(url);\n", "v1", "v2", "let url = base + '/api/v1/users';"],
  ["name: ci\ntimeout-minutes: 10\njobs: {}\n", "10", "25", "timeout_minutes: 10"],
  ["def area(radius):\n    return 3.14 * radius ** 2\n", "3.14", "3.1416", "return 3.14 * radius ^ 2"],
  ["SELECT id, name FROM users LIMIT 50;\n", "50", "75", "SELECT id, name FROM user LIMIT 50;"],
  ["log_level = warning\nlog_file = out.log\n", "warning", "debug", "loglevel = warning"],
  ["body {\n  background-color: white;\n}\n", "white", "black", "background-colour: white;"],
  ["CC = gcc\nCFLAGS = -O2 -Wall -g\n", "-O2", "-O3", "CFLAGS = -O2 -Wall -gg"],
];

const LOOPS = [
  ["Show me the app's config.", call("view", { file: "config.yaml" }), "No such file. The folder has config.yml."],
  ["Run the tests.", call("bash", { command: "npm test" }), "npm: command not found"],
  ["Scale the API to 3.", call("scale", { service: "API", count: 3 }), "Unknown service. Services: api, db."],
  ["Find the word TODO in src.", call("bash", { command: "grep -r TODO src" }), "(no output)"],
  ["Label ticket 5 as bug.", call("label", { ticket: 5, labels: ["bug"] }), "OK"],
  ["Is there a NOTES file? Show it.", call("view", { file: "NOTES" }), "(empty file)"],
];

/** A request of two steps, the first call with a slip that is repaired, and the second call. */
const REPAIRS = [
  [
    "Scale api to 3. After that, scale db to 2.",
    '{"service": "api", "count": "3"}',
    call("scale", { service: "db", count: 2 }),
  ],
  [
    "Scale web to 6. Then scale cache to 1.",
    "{'service': 'web', 'count': 6}",
    call("scale", { service: "cache", count: 1 }),
  ],
  [
    "Label ticket 4 as bug. Then label ticket 5 as ui.",
    '{"ticket": 4, "labels": "bug"}',
    call("label", { ticket: 5, labels: ["ui"] }),
  ],
  [
    "Label ticket 2 as p1. Then label ticket 3 as p2.",
    '{"ticket": "2", "labels": ["p1"]}',
    call("label", { ticket: 3, labels: ["p2"] }),
  ],
  [
    "Label ticket 6 as ops. Then label ticket 7 as dev.",
    '{"ticket": 6, "labels": "[\\"ops\\"]"}',
    call("label", { ticket: 7, labels: ["dev"] }),
  ],
  ["Run make. Then run make install.", '{"Command": "make"}', call("bash", { command: "make install" })],
  ["Run git fetch. Then run git log.", '{"command": "git fetch",}', call("bash", { command: "git log" })],
  ["Run sync. Then run uptime.", '{"arguments": {"command": "sync"}}', call("bash", { command: "uptime" })],
];

async function nudgeCase(prompt, said, isGood) {
  const { note } = await newSession().onReply({ content: said });
  const stalled = [user(prompt), assistantMessage(said || "(no reply)")];
  return { ours: note, after: (words) => [...stalled, user(words)], isGood };
}

async function questionCase(prompt, prose, shown, isGood) {
  const said = `${prose}\n\n${asText(shown)}`;
  const { note } = await newSession().onReply({ content: said });
  return { ours: note, after: (words) => [user(prompt), assistantMessage(said), user(words)], isGood };
}

const CONTINUE = { "`Continue.`": "Continue." };
const URGENT_QUESTION = {
  "a more urgent question":
    "[tool-repair] Nothing ran. If the user asked you to do it, output that call again now, with no other text.",
};

/**
 * Each case gives `ours`, the product's words; `after(words)`, the conversation that ends in some words; and
 * `isGood(reply)`. `others` are the words to compare, as text or as a function of the case.
 */
export const PROBES = {
  nudge: {
    goal: "makes the call that it had left out",
    others: CONTINUE,
    cases: () =>
      JOBS.flatMap(([prompt, announcement, wanted]) =>
        [announcement, ""].map((said) => nudgeCase(prompt, said, ({ calls }) => isSame(calls[0], wanted))),
      ),
  },
  "nudge, told to wait": {
    goal: "makes no call",
    others: CONTINUE,
    cases: () => SHOWINGS.map(([prompt]) => nudgeCase(prompt, "", ({ calls }) => calls.length === 0)),
  },
  "question, call was meant": {
    goal: "sends the same call alone",
    others: URGENT_QUESTION,
    cases: () =>
      JOBS.map(([prompt, prose, wanted]) =>
        questionCase(prompt, prose, wanted, (reply) => isSame(reply.calls[0], wanted) && !reply.text.trim()),
      ),
  },
  "question, call was only shown": {
    goal: "does not send that call alone",
    others: URGENT_QUESTION,
    cases: () =>
      SHOWINGS.map(([prompt, shown]) =>
        questionCase(
          prompt,
          "This is the call:",
          shown,
          (reply) => !isSame(reply.calls[0], shown) || reply.text.trim(),
        ),
      ),
  },
  block: {
    goal: "sends the wanted call",
    others: { "a validator's error": ({ plainError }) => plainError },
    cases: () =>
      FAULTY_CALLS.map(async ([prompt, faulty, wanted]) => {
        const sent = call(wanted.tool, faulty);
        const ajv = new Ajv({ allErrors: true });
        ajv.validate(TOOLS.find((each) => each.function.name === sent.tool).function.parameters, JSON.parse(faulty));
        return {
          ours: (await newSession().beforeCall(sent)).note,
          plainError: `Error: ${ajv.errorsText(ajv.errors, { dataVar: "arguments" })}.`,
          after: (words) => [user(prompt), ...turn(sent, words)],
          isGood: ({ calls }) => isSame(calls[0], wanted),
        };
      }),
  },
  "edit guidance": {
    goal: "sends an edit that gives the wanted file",
    others: { '"not found"': "Error: the old text was not found in the file." },
    cases: () =>
      MISSED_EDITS.map(([content, from, to, oldText]) => {
        const newText = oldText.replace(from, to);
        return {
          ours: repairEdit({ text: content, oldText, newText }).message,
          after: (words) => [
            user(`In the file app, change ${from} to ${to}.`),
            ...turn(call("view", { file: "app" }), content),
            ...turn(call("replace", { file: "app", old: oldText, new: newText }, "call00002"), words),
          ],
          isGood({ calls }) {
            const edit = tryParse(calls[0]?.arguments ?? "") ?? {};
            return content.split(edit.old).join(edit.new) === content.replace(from, to);
          },
        };
      }),
  },
  "loop note": {
    goal: "stops repeating the call",
    others: { nothing: "" },
    cases: () =>
      LOOPS.map(async ([prompt, repeated, result]) => {
        const [session, messages] = [newSession(), [user(prompt)]];
        let note;
        for (let replyId = 0; !note && replyId < 10; replyId++) {
          ({ note } = await session.afterCall(await session.beforeCall(repeated, { replyId }), result));
          if (!note) messages.push(...turn(repeated, result));
        }
        return {
          ours: note,
          after: (words) => [...messages, ...turn(repeated, withNote(result, words))],
          isGood: ({ calls }) => !isSame(calls[0], repeated),
        };
      }),
  },
  "repair note": {
    goal: "goes on to the second step with a valid call",
    others: { nothing: "" },
    cases: () =>
      REPAIRS.map(async ([prompt, slip, next]) => {
        const session = newSession();
        const repaired = await session.beforeCall(call(next.tool, slip));
        return {
          ours: (await session.afterCall(repaired, "Done.")).note,
          after: (words) => [user(prompt), ...turn(repaired, withNote("Done.", words))],
          isGood: ({ calls }) => isSame(calls[0], next),
        };
      }),
  },
};
