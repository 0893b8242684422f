// Calls as careless models send them. Each has `works`, which only the reply to a call that did its job matches, and
// a `kind` that says what tool-repair may do about it:
// - "tolerated": the tool decides, so the call is never blocked;
// - "repairable": it has one meaning, and runs first time wherever a call can be rewritten;
// - "mixed": one of its faults is repairable, and the other tolerated;
// - "doubtful": it is blocked once, and runs when it is sent again;
// - "failing": the tool refuses it, and the model gets guidance with the error.
import { join } from "node:path";
import { write } from "../../support/sandbox.ts";

const callsTo = (tool, rows) => rows.map(([id, kind, sent, works]) => ({ id, kind, tool, sent, works }));
const callsOn = ({ mcpTool }, server, rows) => rows.flatMap(([tool, ...row]) => callsTo(mcpTool(server, tool), [row]));

function lenientCalls({ mcpTool }) {
  const ticket = (id, kind, fields, echo) => [id, kind, { id, project: "web", ...fields }, new RegExp(echo)];
  return callsTo(mcpTool("lenient", "update"), [
    ["missing", "tolerated", { id: "missing" }, /updated id=missing;/],
    ticket("unknown", "tolerated", { watcher: "cy" }, "watcher=cy;"),
    ticket("enum", "tolerated", { state: "archived" }, "state=archived;"),
    ticket("maximum", "tolerated", { priority: 9 }, "priority=9 "),
    ticket("pattern", "tolerated", { due: "tomorrow" }, "due=tomorrow "),
    ticket("short", "tolerated", { project: "x" }, "project=x;"),
    ticket("no_items", "tolerated", { labels: [] }, "labels= "),
    ticket("nullable", "tolerated", { assignee: null }, "assignee=null "),
    ticket("described_null", "tolerated", { sprint: null }, "sprint=null;"),
    ["partly", "mixed", { id: "partly", labels: "bug" }, /updated id=partly labels=bug;/],
    ticket("null", "repairable", { note: null, priority: 1 }, "updated id=null "),
    ticket("type", "doubtful", { priority: "high" }, "priority=high "),
    ticket("marker", "doubtful", { note: "ends in </｜DSML｜parameter> here" }, "note=ends in "),
    ticket("dry_run", "doubtful", { dry_run: true }, "dry_run=true "),
    ["no_id", "failing", { project: "web" }, /updated /],
  ]);
}

function filesystemCalls(dialect, workspace) {
  const file = (name) => write(join(workspace, `${name}.txt`), `text of ${name}\nlast line\n`);
  const edits = [{ oldText: "last line", newText: "edited line" }];
  return callsOn(dialect, "fs", [
    ["read_text_file", "fs_extra", "tolerated", { path: file("extra"), encoding: "utf-8" }, /text of extra/],
    ["list_directory", "fs_recursive", "tolerated", { path: workspace, recursive: false }, /\[FILE\] extra\.txt/],
    [
      "write_file",
      "fs_write",
      "tolerated",
      { path: file("new"), content: "[1]", overwrite: true },
      /Successfully wrote/,
    ],
    ["read_text_file", "fs_null", "repairable", { path: file("null"), head: null }, /text of null/],
    ["read_text_file", "fs_quoted", "repairable", { path: file("quoted"), head: "1" }, /text of quoted/],
    ["read_multiple_files", "fs_bare", "repairable", { paths: file("bare") }, /text of bare/],
    ["edit_file", "fs_edits", "repairable", { path: file("edit"), edits: JSON.stringify(edits) }, /\+edited line/],
    ["write_file", "fs_no_content", "failing", { path: file("kept") }, /Successfully wrote/],
    ["list_directory_with_sizes", "fs_sort", "failing", { path: workspace, sortBy: "age" }, /\[FILE\]/],
  ]);
}

function memoryCalls(dialect) {
  const entity = (name, more) => ({ name, entityType: "person", observations: [`about ${name}`], ...more });
  return callsOn(dialect, "memory", [
    ["create_entities", "memory_extra", "tolerated", { entities: [entity("Ann", { age: 3 })] }, /about Ann/],
    ["read_graph", "memory_dummy", "tolerated", { random_string: "dummy" }, /about Ann/],
    ["search_nodes", "memory_limit", "tolerated", { query: "Ann", limit: 5 }, /about Ann/],
    ["open_nodes", "memory_bare", "repairable", { names: "Ann" }, /about Ann/],
    [
      "create_entities",
      "memory_untyped",
      "failing",
      { entities: [{ name: "Cy", observations: ["x"] }] },
      /"Cy"\s*,\s*\\?"entityType/,
    ],
  ]);
}

function builtInCalls({ read, bash, path, shell }, workspace) {
  const file = (name) => write(join(workspace, `${name}.txt`), `text of ${name}\n`);
  const echo = (name) => shell(`echo ${name}-$((6*7))`);
  const shellCalls = callsTo(bash, [
    ["shell_extra", "tolerated", { ...echo("extra"), colour: "red" }, /extra-42/],
    ["shell_syntax", "repairable", JSON.stringify(echo("syntax")).replace(/}$/, ",}"), /syntax-42/],
  ]);
  if (!read) return shellCalls;
  return [
    ...shellCalls,
    ...callsTo(read, [
      ["read_extra", "tolerated", { [path]: file("plain"), encoding: "utf-8" }, /text of plain/],
      ["read_null", "repairable", { [path]: file("nothing"), limit: null }, /text of nothing/],
      ["read_quoted", "repairable", { [path]: file("five"), limit: "5" }, /text of five/],
    ]),
  ];
}

export const sloppyCalls = (dialect, workspace) => [
  ...lenientCalls(dialect),
  ...filesystemCalls(dialect, workspace),
  ...memoryCalls(dialect),
  ...builtInCalls(dialect, workspace),
];

export const browserCalls = (dialect, url) =>
  callsOn(dialect, "playwright", [
    ["browser_navigate", "navigate", "tolerated", { url, waitUntil: "load" }, /Loopback page/],
    ["browser_take_screenshot", "screenshot", "tolerated", {}, /Screenshot of viewport/],
    ["browser_take_screenshot", "full_page", "tolerated", { fullPage: true, raw: true }, /Screenshot of full page/],
    ["browser_console_messages", "console", "tolerated", {}, /logged-line/],
    ["browser_network_requests", "network", "tolerated", {}, /static request/],
    ["browser_snapshot", "snapshot", "tolerated", { random_string: "dummy" }, /heading \\?"Greetings/],
    ["browser_resize", "resize", "repairable", { width: "800", height: "600" }, /setViewportSize/],
    ["browser_tabs", "tabs", "failing", {}, /Loopback page/],
  ]);
