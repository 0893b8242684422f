import { join } from "node:path";
import { write } from "../../support/sandbox.ts";

export { DIALECTS } from "./hosts.ts";

export function call(id, name, args, extra = {}) {
  return { id, name, arguments: typeof args === "string" ? args : JSON.stringify(args), ...extra };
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

/** Faulty calls to built-in tools, each with its rule and the text that its result, or the file it names, should have. */
export function builtInFaults({ read, write: writeTool, bash, path }, workspace) {
  const file = (name) => write(join(workspace, `${name}.txt`), `skipped\ntext of ${name}\n`);
  return [
    { rule: "optional-null", tool: read, sent: { [path]: file("null"), limit: null }, result: "text of null" },
    { rule: "alias", tool: read, sent: { path: file("alias") }, result: "text of alias" },
    { rule: "alias", tool: bash, sent: { cmd: "echo ran-$((6*7))", description: "d" }, result: "ran-42" },
    { rule: "json-syntax", tool: read, sent: `{'${path}': '${file("syntax")}',}`, result: "text of syntax" },
    { rule: "envelope", tool: read, sent: { arguments: { [path]: file("envelope") } }, result: "text of envelope" },
    { rule: "quoted-scalar", tool: read, sent: { [path]: file("quoted"), limit: "2" }, result: "text of quoted" },
    {
      rule: "autolink",
      tool: writeTool,
      sent: { [path]: `${workspace}/[linked.md](http://linked.md)`, content: "linked" },
      file: ["linked.md", "linked"],
    },
  ].map(({ tool, sent, ...fault }, index) => ({ ...fault, call: call(`builtin_${index}`, tool, sent) }));
}

/** Valid calls that look like faults. */
export function lookalikes({ write: writeTool, bash, mcp, path }, workspace) {
  write(join(workspace, "x"), "");
  return [
    call("valid_null", mcp, { label: "allowed", parent: null }),
    call("valid_list", writeTool, { [path]: join(workspace, "list.json"), content: '["a", "b"]' }),
    call("valid_test", bash, { command: "[ -f x ] && echo y", description: "d" }),
  ];
}

export const oneATurn = (calls) => calls.map((each) => [each]);
