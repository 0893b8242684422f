import { join } from "node:path";
import { write } from "../../support/sandbox.ts";

export { DIALECTS } from "./hosts.ts";

export function call(id, name, args, extra = {}) {
  return { id, name, arguments: typeof args === "string" ? args : JSON.stringify(args), ...extra };
}

/** A call that creates a file, as `[tool, arguments]`. A host without a write tool uses its shell. */
export function writing({ write: writeTool, path, bash, shell }, file, content) {
  return writeTool ? [writeTool, { [path]: file, content }] : [bash, shell(`>${file} printf %s '${content}'`)];
}

/** Ends a call inside the word "whole". A host that closed the string would run it. */
function cutShort(id, tool, args) {
  const text = JSON.stringify(args);
  return call(id, tool, text.slice(0, text.lastIndexOf("whole") + 2), { pieceSize: 9 });
}

/** Cut-off calls that would each create `file`: a shell command, and a write where the host has that tool. */
export function cutOffCalls(id, dialect, file) {
  const command = cutShort(id, dialect.bash, dialect.shell(`touch ${file} whole`));
  return dialect.write ? [command, cutShort(`${id}_write`, ...writing(dialect, file, "whole"))] : [command];
}

/** No built-in table can know an MCP tool's aliases, so the user's config gives one. */
export const mcpAliases = (dialect) => ({ aliases: { [dialect.mcp]: { label: ["title"] } } });

/** Faulty calls to the MCP server, each with its rule and the arguments that the server should get. */
export function mcpFaults({ mcp }) {
  return [
    ["optional-null", { label: "null", limit: null }, { label: "null" }],
    ["alias", { title: "alias" }, { label: "alias" }],
    ["json-syntax", "{'label': 'syntax', limit: 2,}", { label: "syntax", limit: 2 }],
    ["envelope", { arguments: { label: "envelope" } }, { label: "envelope" }],
    ["envelope", JSON.stringify(JSON.stringify({ label: "twice" })), { label: "twice" }],
    [
      "autolink",
      { label: "autolink", file_path: "/x/[f.md](http://f.md)" },
      { label: "autolink", file_path: "/x/f.md" },
    ],
    ["wrap-item", { label: "bare", tags: "a" }, { label: "bare", tags: ["a"] }],
    ["empty-object", { label: "empty", tags: {} }, { label: "empty", tags: [] }],
    ["quoted-scalar", { label: "quoted", options: { depth: "3" } }, { label: "quoted", options: { depth: 3 } }],
    [
      "stringified-collection",
      { label: "nested", options: { globs: '["*.ts"]' } },
      { label: "nested", options: { globs: ["*.ts"] } },
    ],
  ].map(([rule, sent, wanted], index) => ({ rule, wanted, call: call(`mcp_${index}`, mcp, sent) }));
}

function fileFaults({ read, write: writeTool, path, allowsNullLimit }, workspace) {
  const file = (name) => write(join(workspace, `${name}.txt`), `skipped\ntext of ${name}\n`);
  const alias = path === "path" ? "file_path" : "path";
  return [
    { rule: "optional-null", tool: read, sent: { [path]: file("null"), limit: null }, result: "text of null" },
    { rule: "alias", tool: read, sent: { [alias]: file("alias") }, result: "text of alias" },
    { rule: "json-syntax", tool: read, sent: `{'${path}': '${file("syntax")}',}`, result: "text of syntax" },
    { rule: "envelope", tool: read, sent: { arguments: { [path]: file("envelope") } }, result: "text of envelope" },
    { rule: "quoted-scalar", tool: read, sent: { [path]: file("quoted"), limit: "2" }, result: "text of quoted" },
    {
      rule: "autolink",
      tool: writeTool,
      sent: { [path]: `${workspace}/[linked.md](http://linked.md)`, content: "linked" },
      file: ["linked.md", "linked"],
    },
  ].filter(({ rule }) => rule !== "optional-null" || !allowsNullLimit);
}

/** For a host whose only built-in tool of note is its shell. */
function shellFaults({ bash: tool, shell }) {
  const echo = (name) => shell(`echo ${name}-$((6*7))`);
  return [
    { rule: "json-syntax", tool, sent: JSON.stringify(echo("syntax")).replaceAll('"', "'"), result: "syntax-42" },
    { rule: "envelope", tool, sent: { arguments: echo("envelope") }, result: "envelope-42" },
  ];
}

/** Faulty calls to built-in tools, each with its rule and the text that its result, or the file it names, should have. */
export function builtInFaults(dialect, workspace) {
  const { command, cmd, ...others } = dialect.shell("echo ran-$((6*7))");
  const swapped = { cmd: command, command: cmd, ...others };
  return [
    ...(dialect.read ? fileFaults(dialect, workspace) : shellFaults(dialect)),
    { rule: "alias", tool: dialect.bash, sent: swapped, result: "ran-42" },
  ].map(({ tool, sent, ...fault }, index) => ({ ...fault, call: call(`builtin_${index}`, tool, sent) }));
}

/** Valid calls that look like faults. */
export function lookalikes(dialect, workspace) {
  write(join(workspace, "x"), "");
  return [
    call("valid_null", dialect.mcp, { label: "allowed", parent: null }),
    call("valid_list", ...writing(dialect, join(workspace, "list.json"), '["a", "b"]')),
    call("valid_test", dialect.bash, dialect.shell("[ -f x ] && echo y")),
  ];
}

export const oneATurn = (calls) => calls.map((each) => [each]);
