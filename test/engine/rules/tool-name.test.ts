import { expect, test } from "vitest";
import { checkCall } from "../../../src/engine/check-call.ts";
import { withMessage } from "../../../src/engine/notes/wording.ts";
import { repairToolCall } from "../../../src/index.ts";
import { registryFor } from "../../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../../src/state/config/settings.ts";
import { closed, integer, string } from "../tables.ts";

const RENAME = { rule: "tool-name", path: "" };
const call = (tool, names, more = {}) =>
  repairToolCall({
    tool,
    arguments: "{ }",
    tools: names.map((name) => ({ name, schema: { type: "object" } })),
    ...more,
  });
const OFFERED = ["bash", "Read", "todo_write", "mcp__wiki__find_page"];

test.for([
  ...["BASH", " bash\n", "functions.bash", "functions.Bash:12", "bash:0", "bashbash", "bash bash", '"bash"'].map(
    (sent) => [sent, "bash"],
  ),
  ...[
    "<|channel|>commentary",
    "<|channel|>analysis<|constrain|>json",
    "</arg_value>",
    "\n</parameter",
    "<｜tool▁sep｜>",
    "]<]minimax[>[",
  ].map((token) => [`bash${token}`, "bash"]),
  ["<tool_call>bash", "bash"],
  ["<function=bash", "bash"],
  ...["functionsbash5", "functions_bash_12", "functions-bash-0", "functions.bash_5"].map((sent) => [sent, "bash"]),
  ["todo-write", "todo_write"],
  ["TodoWrite", "todo_write"],
  ...["find_page", "functions.find-page", "wiki.find_page", "mcp_wiki_find_page"].map((sent) => [
    sent,
    "mcp__wiki__find_page",
  ]),
])("%j runs as %s", ([sent, tool]) => {
  expect(call(sent, OFFERED)).toMatchObject({ status: "repaired", tool, arguments: "{ }", repairs: [RENAME] });
});

test.for([
  ["", OFFERED],
  ["_", OFFERED],
  ["bsah", OFFERED],
  ["bashRead", OFFERED],
  ["bash ls", OFFERED],
  ["bash<arg_key>command</arg_key><arg_value>ls</arg_value>", OFFERED],
  ["bash<parameter=command", OFFERED],
  ["write", OFFERED],
  ["page", OFFERED],
  ["mcp__blog__find_page", OFFERED],
  ["constructor", OFFERED],
  ["functionsread25", ["read", "read2"]],
  ["functions.sha256", ["sha"]],
  ["functions.step_2:0", ["step"]],
  ["bash5", OFFERED],
  ["READ", ["read", "Read"]],
  ["read", ["Read", "mcp__files__read"]],
  ["find_page", ["mcp__wiki__find_page", "mcp__blog__find_page"]],
  ["delete_file", ["undo_delete_file"]],
  [`bash${"<|channel|>".repeat(45)}x`, OFFERED],
  ["bash".repeat(10_000), OFFERED],
])("unmatched name %# is rejected, and no token is repeated", ([sent, names]) => {
  const outcome = call(sent, names);
  expect(outcome).toMatchObject({ status: "rejected", problems: [{ kind: "tool", path: "" }] });
  expect(outcome.tool).toBeUndefined();
  expect(outcome.message).toMatch(/^[^<>|]{20,500}$/);
});

test("an exact name wins, and without the offered tools no name changes", () => {
  expect(call("read", ["Read", "read"])).toEqual({ status: "valid", arguments: "{ }", repairs: [], tool: "read" });
  expect(call("functions.read", ["Read", "read"]).tool).toBe("read");
  expect(repairToolCall({ tool: "BASH", arguments: "{}", knownTools: ["bash"] }).tool).toBeUndefined();
});

test("config adds aliases, disables the rule and ignores tools", () => {
  const config = { toolAliases: { Read: ["view"], absent: ["open"] } };
  expect(call("view", OFFERED, { config }).tool).toBe("Read");
  expect(call("VIEW", [...OFFERED, "view"], { config }).tool).toBe("view");
  expect(call("open", OFFERED, { config }).status).toBe("rejected");
  expect(call("BASH", OFFERED, { config: { disabledRules: ["tool-name"] } }).status).toBe("rejected");
  expect(call("hidden", OFFERED, { config: { ignoreTools: ["hidden"] } }).status).toBe("unchecked");
});

test("a prefix that only an underscore sets off is added when it is a server's name", () => {
  const tools = { offered: ["wiki_find_page", "undo_delete_page"], servers: ["wiki"], validatorsOf: () => undefined };
  const nameFor = (tool) =>
    checkCall({ tool, arguments: "{}" }, registryFor(DEFAULT_SETTINGS, undefined, {}, tools)).tool;
  expect(["find_page", "mcp__wiki__find_page", "delete_page"].map(nameFor)).toEqual([
    "wiki_find_page",
    "wiki_find_page",
    undefined,
  ]);
});

test("a bare name runs behind a known server's, and is only suggested behind an unknown one's", () => {
  const offered = ["github-list_issues", "github-search", "gitlab-search", "delete-user"];
  const outcomeOf = (tool, servers) =>
    checkCall(
      { tool, arguments: "{}" },
      registryFor(DEFAULT_SETTINGS, undefined, {}, { offered, servers, validatorsOf: () => undefined }),
    );
  expect(outcomeOf("list_issues", ["github"])).toMatchObject({ status: "repaired", tool: "github-list_issues" });
  expect(outcomeOf("search", ["github", "gitlab"]).status).toBe("rejected");
  expect(withMessage(outcomeOf("list_issues", ["git"]))).toMatchObject({
    status: "rejected",
    message: expect.stringContaining('did you mean "github-list_issues"'),
  });
});

test("the arguments are checked against the tool that the name stands for", () => {
  const tools = [{ name: "read", schema: closed({ path: string, limit: integer }, ["path"]) }];
  expect(repairToolCall({ tool: "Read", arguments: { path: "a", limit: "5" }, tools })).toMatchObject({
    arguments: '{"path":"a","limit":5}',
    repairs: [RENAME, { rule: "quoted-scalar" }],
  });
  expect(repairToolCall({ tool: "Read", arguments: { limit: "5" }, tools })).toMatchObject({
    status: "rejected",
    tool: "read",
    problems: [{ kind: "missing" }],
    partial: { arguments: '{"limit":5}', repairs: [RENAME, { rule: "quoted-scalar" }] },
  });
});

test.for([
  [{ arguments: '{"path": "a' }, "cut-off", "also cut off"],
  [{ arguments: "", cutOff: true }, "cut-off", "also cut off"],
  [{ arguments: '{"a": 1 : 2}' }, "syntax", "also not valid JSON"],
])("an unknown tool's broken arguments are told of too: %j", ([more, kind, words]) => {
  const { problems, message } = call("deploy", OFFERED, more);
  expect(problems.map((problem) => problem.kind)).toEqual(["tool", kind]);
  expect(message).toContain(words);
});

const hintFor = (tool, known) => repairToolCall({ tool, arguments: "{}", knownTools: [known] }).message;

test.for([
  ["Raed", "Read"],
  ["readFile", "read_file"],
  ["read_file", "Read"],
  ["serch_code", "search_code"],
  ["list_issue", "list_issues"],
  ["list_issues", "github_list_issues"],
  ["listIssues", "my-hub-list_issues"],
  ["fetch", "web-fetch"],
  ["bash<|channel|>commentary", "bash"],
])("%s draws a hint at %s, which does not deny that it exists", ([sent, known]) => {
  expect(hintFor(sent, known)).toMatch(new RegExp(`^[^<]* is not among the known tools; did you mean "${known}"\\?\n`));
});

test.for([
  ["get_budget_limit", "set_budget_limit"],
  ["board_list", "board_link"],
  ["read_file", "write_file"],
  ["lock_issue", "unlock_issue"],
  ["lock_user", "block_user"],
  ["star_job", "start_job"],
  ["encrypt_file", "decrypt_file"],
  ["git_remote", "git_remove"],
  ["write", "todo_write"],
  ["user", "delete_user"],
  ["user", "delete-user"],
  ["delete_file", "undo_delete_file"],
  ["issue_comment", "github-delete_issue_comment"],
  ["query_v1", "query_v11"],
  ["mcp__a__find_page", "mcp__b__find_page"],
])("%s never draws a hint at %s", ([sent, known]) => {
  expect(hintFor(sent, known)).toBeUndefined();
  expect(call(sent, [known]).message).not.toContain("did you mean");
});

test("an MCP name that no list shows may be a deferred tool, and draws no note", () => {
  expect(hintFor("mcp__wiki__find_pages", "mcp__wiki__find_page")).toBeUndefined();
});
