// Real MCP servers, in the form that a script's `servers` takes.
import { join } from "node:path";
import { ROOT } from "../../support/sandbox.ts";
import { HOST_BIN, NODE } from "./launch.ts";

const onNode = (...args) => ({ command: NODE, args });

export const lightServers = ({ root, workspace }) => ({
  fs: onNode(join(ROOT, "node_modules/.bin/mcp-server-filesystem"), workspace),
  memory: { ...onNode(join(HOST_BIN, "mcp-server-memory")), env: { MEMORY_FILE_PATH: join(root, "memory.jsonl") } },
  lenient: onNode(join(import.meta.dirname, "lenient-server.mjs")),
});

export function playwrightServer({ root }) {
  const chromium = process.env.CHROMIUM_PATH || Bun.which("chromium");
  if (!chromium) throw new Error("chromium is not on PATH; install it or set CHROMIUM_PATH");
  // Chromium's sandbox refuses to start as root.
  const flags = ["--headless", "--isolated", "--no-sandbox", "--image-responses", "omit", "--timeout-action", "60000"];
  const paths = ["--executable-path", chromium, "--output-dir", join(root, "playwright")];
  return onNode(join(HOST_BIN, "playwright-mcp"), ...flags, ...paths);
}

/** One page on loopback, for the browser. */
export function servePage() {
  const page =
    "<!doctype html><title>Loopback page</title><h1>Greetings</h1><script>console.log('logged-line')</script>";
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => new Response(page, { headers: { "content-type": "text/html" } }),
  });
}
