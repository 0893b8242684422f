import { spawnSync } from "node:child_process";
import { createServer } from "node:http";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createMcpHandler, Server as ModernServer } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { mcpToolNames } from "../../src/hosts/mcp-names.ts";
import { dataPath, lacksData, NEEDS_DATA } from "../engine/shared-data.ts";
import { createSandbox, listFiles, MCP_SERVER, ROOT, read, toLines, write } from "../support/sandbox.ts";

const schema = { type: "object", properties: { n: { type: "integer" } } };
const mcpTool = (name, inputSchema = schema) => ({ name, inputSchema });

function setUp() {
  const sandbox = createSandbox();
  const schemas = (args, options) => sandbox.cli(["schemas", ...args], options);
  return {
    ...sandbox,
    schemas,
    pipe: (document, ...args) => schemas(["add", "-", ...args], { input: JSON.stringify(document) }),
    names: async (...args) => JSON.parse((await schemas(["list", "--json", ...args])).stdout).map(({ tool }) => tool),
    shown: async (...args) => JSON.parse((await schemas(["show", ...args])).stdout),
  };
}

const failure = (cause) => ({ status: 1, stderr: expect.stringContaining(cause) });

describe("add from a file", () => {
  test.for([
    ["a bare schema", schema],
    ["one definition", mcpTool("t")],
    ["a tools/list result", { tools: [mcpTool("t")] }],
    ["a JSON-RPC answer", { jsonrpc: "2.0", id: 1, result: { tools: [mcpTool("t")] } }],
    ["an Anthropic list", [{ name: "t", input_schema: schema }]],
    ["an OpenAI request", { model: "m", tools: [{ type: "function", function: { name: "t", parameters: schema } }] }],
    ["an OpenAI Responses list", [{ type: "function", name: "t", parameters: schema }]],
  ])("takes %s", async ([, document]) => {
    const { schemas, shown, workspace } = setUp();
    write(join(workspace, "t.json"), document);
    expect(await schemas(["add", "t.json"])).toEqual({ status: 0, stdout: "added t\n", stderr: "" });
    expect(await shown("t")).toEqual(schema);
  });

  test("reads UTF-16 with comments, and repair then uses the schema", async () => {
    const { schemas, cli } = setUp();
    await schemas(["add", "--name", "t", "-"], {
      input: Buffer.from(`\ufeff// note\r\n${JSON.stringify(schema)}`, "utf16le"),
    });
    const { stdout } = await cli(["repair"], { input: toLines([{ tool: "t", arguments: { n: "1" } }]) });
    expect(JSON.parse(stdout).arguments).toBe('{"n":1}');
  });

  test("names what is unusable, and adds the rest", async () => {
    const { pipe, names } = setUp();
    const remote = mcpTool("remote", { $ref: "https://schemas.invalid/a" });
    const { status, stderr } = await pipe([
      mcpTool("corrupt", { type: "objekt" }),
      remote,
      { name: "bare" },
      3,
      mcpTool("good"),
    ]);
    expect(stderr.match(/(?<=skipped )[^:]+/g)).toEqual(["corrupt", "remote", "bare", "entry 4"]);
    expect([status, await names()]).toEqual([1, ["good"]]);
  });

  test("a name that two tools would share goes to neither", async () => {
    const { pipe, names } = setUp();
    expect(await pipe([mcpTool("a.b"), mcpTool("a_b", {})], "--server", "s")).toMatchObject(failure("also called"));
    expect(await names()).toEqual([expect.stringMatching(/^mcp__s__a_b_[0-9a-f]{12}$/)]);
  });

  test("a tool's name can neither leave the folder nor steer the terminal", async () => {
    const { pipe, schemas, home } = setUp();
    const printed = (await pipe([mcpTool("../../x\u001b[2J")])).stdout + (await schemas(["list"])).stdout;
    expect(printed.split("../../x\\u001b[2J")).toHaveLength(3);
    expect(listFiles(home).filter((path) => path.endsWith(".json"))).toEqual([
      expect.stringMatching(/^\.tool-repair\/schemas\/[^/]+$/),
    ]);
  });

  test.for([
    [["-"], JSON.stringify(schema), "give --name"],
    [["-"], '{"mcpServers":{"a":{"command":"touch","args":["started"]}}}', "not a JSON Schema"],
    [["-"], '{\n"type": ', "line 2"],
    [["-"], "", "it is empty"],
    [["-"], "[]", "list of tools is empty"],
    [["-", "--name", "t"], JSON.stringify([mcpTool("a"), mcpTool("b")]), "single schema"],
    [["absent.json"], "", "no such file"],
    [["."], "", "it is a folder"],
    [[], "", "give one source"],
    [["touch", "started"], "", "give one source"],
    [["--url", "localhost"], "", "http://"],
    [["-", "--header", "a: b"], "", "needs --url"],
    [["-", "--timeout", "0"], "", "seconds"],
  ])("%j with %j is an error", async ([args, input, cause]) => {
    const { schemas, root } = setUp();
    expect(await schemas(["add", ...args], { input })).toMatchObject(failure(cause));
    expect(listFiles(root)).toEqual(["home", "workspace"]);
  });

  test.skipIf(lacksData)(`the 117 GitHub schemas import and compile ${NEEDS_DATA}`, async () => {
    const { schemas, names } = setUp();
    expect(await schemas(["add", dataPath("github-mcp-tools.json")])).toMatchObject({ status: 0, stderr: "" });
    expect(await names()).toHaveLength(117);
  });
});

test("list, show and remove keep added and learned schemas apart", async () => {
  const { pipe, schemas, names, shown, state } = setUp();
  await pipe([mcpTool("t")]);
  write(join(state, "schemas/dsh/t.json"), { version: 1, tool: "t", savedAt: "2025-01-01T00:00:00Z", schema: {} });
  write(join(state, "schemas/torn.json"), '{"version":');
  expect(await schemas(["list"])).toMatchObject({
    stdout: expect.stringMatching(/^t +any .*\nt +dsh /m),
    stderr: expect.stringContaining("torn.json"),
  });
  expect([await shown("t"), await shown("t", "--host", "dsh")]).toEqual([schema, {}]);
  expect((await shown("Read", "--host", "claude-code")).required).toEqual(["file_path"]);

  expect(await schemas(["show", "Read"])).toMatchObject(failure("try --host claude-code"));
  expect(await schemas(["remove", "t", "typo"])).toMatchObject(failure('"typo"'));
  expect(await schemas(["remove", "t", "torn"])).toMatchObject({ status: 0 });
  expect(await schemas(["show", "t"])).toMatchObject(failure("try --host dsh"));
  expect(await names("--host", "dsh")).toEqual(["t"]);
  await schemas(["remove", "t", "--host", "dsh"]);
  expect(await names()).toEqual([]);
});

test("DSH cuts a long name to 64 characters", () => {
  const [claudeCode, dsh, openCode] = mcpToolNames("s", "t".repeat(60));
  expect([claudeCode, openCode]).toEqual([`mcp__s__${"t".repeat(60)}`, `s_${"t".repeat(60)}`]);
  expect(dsh).toMatch(/^mcp__s__t{43}_[0-9a-f]{12}$/);
});

describe("add from a stdio server", () => {
  test("the real filesystem server", async () => {
    const { schemas, shown, workspace } = setUp();
    const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    expect(await schemas(["add", "--server", "fs", "--", process.execPath, server, workspace])).toMatchObject({
      status: 0,
      stderr: "",
    });
    expect((await shown("mcp__fs__edit_file")).required).toEqual(["path", "edits"]);
  });

  test("follows pages, and files each host's name", async () => {
    const { schemas, names } = setUp();
    await schemas(["add", "--server", "demo", "--", process.execPath, MCP_SERVER, "--name"]);
    expect(await names()).toEqual([
      "demo_ping_v2",
      "demo_record",
      "mcp__demo__ping_v2",
      "mcp__demo__ping_v2_0152bfbb9c52",
      "mcp__demo__record",
    ]);
  });

  test("a server of the 2026-07-28 revision, which refuses initialize", async () => {
    const { schemas, names } = setUp();
    const server = join(import.meta.dirname, "modern-server.mjs");
    expect(await schemas(["add", "--", process.execPath, server])).toMatchObject({ status: 0, stderr: "" });
    expect(await names()).toEqual(["first", "second"]);
  });

  test.skipIf(!Bun.which("ps"))("a server that hangs is ended, with what it started", async () => {
    const { schemas, workspace } = setUp();
    const script = "trap '' TERM; sleep 100 & echo $$ $! > pids; wait";
    expect(await schemas(["add", "--timeout", "1", "--", "sh", "-c", script])).toMatchObject(failure("within 1 s"));
    const pids = read(join(workspace, "pids")).trim().replace(" ", ",");
    // A zombie has ended, and only waits for an init process to collect it.
    const running = () =>
      spawnSync("ps", ["-o", "stat=", "-p", pids], { encoding: "utf8" }).stdout.match(/^\s*[^Z\s]/gm);
    await expect.poll(running).toBeNull();
  });

  test.for([
    [["/no/such/server"], "no such command"],
    [["sh", "-c", "echo needs a token >&2; exit 3"], "(status 3) before it answered\nneeds a token"],
  ])("%j fails with its cause", async ([command, cause]) => {
    expect(await setUp().schemas(["add", "--", ...command])).toMatchObject(failure(cause));
  });
});

describe("add from an HTTP server", () => {
  async function listen(handle) {
    const server = createServer(handle);
    await new Promise((done) => server.listen(0, "127.0.0.1", done));
    onTestFinished(() => {
      server.close();
      server.closeAllConnections();
    });
    return `http://127.0.0.1:${server.address().port}/mcp`;
  }

  const serveMcp = (listTools) => async (request, response) => {
    const mcp = new Server({ name: "http", version: "1" }, { capabilities: { tools: {} } });
    mcp.setRequestHandler(ListToolsRequestSchema, listTools);
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await mcp.connect(transport);
    await transport.handleRequest(request, response);
  };

  test("sends the headers, and stores no secret", async () => {
    const { schemas, names, state } = setUp();
    const serve = serveMcp(() => ({ tools: [mcpTool("t")] }));
    const url = await listen((request, response) =>
      request.headers.authorization === "Bearer dummy:key" ? serve(request, response) : response.writeHead(401).end(),
    );
    expect(await schemas(["add", "--url", url])).toMatchObject(failure("HTTP 401"));
    expect(await schemas(["add", "--url", url, "--header", "dummy"])).toMatchObject(failure("'Name: value'"));
    await schemas([
      "add",
      "--url",
      `${url}?key=dummy`,
      "--header",
      "Authorization: Bearer dummy:key",
      "--header",
      "X-A: b",
    ]);
    expect(await names()).toEqual(["t"]);
    expect(read(join(state, "schemas/t.json"))).not.toContain("dummy");
  });

  test("a server of the 2026-07-28 revision, which refuses initialize", async () => {
    const { schemas, names } = setUp();
    const serve = () => {
      const mcp = new ModernServer({ name: "modern", version: "1" }, { capabilities: { tools: {} } });
      mcp.setRequestHandler("tools/list", ({ params }) =>
        params?.cursor === "" ? { tools: [mcpTool("b")] } : { tools: [mcpTool("a")], nextCursor: "" },
      );
      return mcp;
    };
    const handler = createMcpHandler(serve, { legacy: "reject" });
    const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => handler.fetch(request) });
    onTestFinished(() => server.stop(true));
    expect(await schemas(["add", "--url", server.url.href])).toMatchObject({ status: 0, stderr: "" });
    expect(await names()).toEqual(["a", "b"]);
  });

  const page = (name, nextCursor) => ({ tools: [mcpTool(name)], nextCursor });
  const refuse = () => Promise.reject(Object.assign(new Error("bad cursor"), { code: -32602 }));

  test.for([
    ["is followed", (cursor) => (cursor === "" ? page("b") : page("a", ""))],
    ["ends a list that would start over", (cursor) => (cursor ? page("b", "") : page("a", "next"))],
    ["ends a list if it is refused", (cursor) => (cursor === "" ? refuse() : cursor ? page("b", "") : page("a", "2"))],
    ["is not null, which ends a list", (cursor) => (cursor ? page("b", null) : page("a", "next"))],
  ])("an empty cursor %s", async ([, list]) => {
    const url = await listen(serveMcp(({ params }) => list(params?.cursor)));
    expect(await setUp().schemas(["add", "--url", url])).toEqual({
      status: 0,
      stdout: "added a\nadded b\n",
      stderr: "",
    });
  });

  test("one odd tool does not cost the others", async () => {
    const { schemas, names } = setUp();
    const url = await listen(serveMcp(() => ({ tools: [{ name: "odd" }, mcpTool("t")] })));
    expect(await schemas(["add", "--url", url])).toMatchObject(failure("skipped odd"));
    expect(await names()).toEqual(["t"]);
  });

  test("an endless cursor is an error", async () => {
    const { schemas, names } = setUp();
    const url = await listen(serveMcp(() => ({ tools: [mcpTool("t")], nextCursor: "again" })));
    expect(await schemas(["add", "--url", url])).toMatchObject(failure("never ends"));
    expect(await names()).toEqual([]);
  });

  test("a server that never answers times out", async () => {
    const url = await listen(() => {});
    expect(await setUp().schemas(["add", "--url", url, "--timeout", "0.3"])).toMatchObject(failure("within 0.3 s"));
  });
});
