import { join } from "node:path";
import { write } from "../../../support/sandbox.ts";
import { HOST_MODULES } from "../launch.ts";
import { openCodeLike } from "./opencode.ts";

const PROGRAM = join(HOST_MODULES, "@opencode/cli-linux-x64/bin/opencode");
const like = openCodeLike("opencode", PROGRAM, { codemode: false });

/** The host does not wait for MCP servers, and a scripted model is too quick for them. */
const WAIT_FOR_SERVERS = `export default { id: "wait-for-servers", setup: ({ session, mcp, tool }) => void session.hook("prompt", async () => {
  const isReady = async ({ name, status }) =>
    status.status !== "pending" && (status.status !== "connected" || (await tool.list()).some(({ id }) => id.startsWith(name)));
  while (!(await Promise.all((await mcp.list()).data.map(isReady))).every(Boolean)) await Bun.sleep(20);
}) };`;

function readResult(result) {
  return result.startsWith('{"error":{') ? JSON.parse(result).error.message : result;
}

/** With `codeMode`, MCP tools are reached only from scripts, as by default. */
export const openCode2 = {
  ...like,
  dialect: {
    ...like.dialect,
    bash: "shell",
    path: "path",
    shell: (command) => ({ command }),
    agent: "subagent",
    agentExtras: { agent: "general" },
    schemaFile: "opencode/schemas-2.json",
    validatesMcpCalls: true,
    /** The stalls after which it goes on by itself. */
    resumes: ["limit"],
    /** Bare too, `run` exits with 1 once a connection has dropped, although it goes on to the end. */
    failsAfterDrop: true,
  },
  readResult,
  forbidWrite: (sandbox) => ({ ...like.forbidWrite(sandbox), refusal: /denied/i }),
  launch(sandbox, { codeMode, flags = [], ...script }) {
    write(join(sandbox.workspace, ".opencode/plugins/wait-for-servers.js"), WAIT_FOR_SERVERS);
    const { launch } = codeMode ? openCodeLike("opencode", PROGRAM) : like;
    // Without this flag it leaves a daemon behind.
    return launch(sandbox, { ...script, flags: ["--standalone", ...flags] });
  },
};
