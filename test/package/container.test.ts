// No container engine is needed: the Dockerfile's command and health check are run on the release's binary.
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox, ROOT, read } from "../support/sandbox.ts";
import { PLATFORM, RELEASE } from "./release.ts";
import { expectProxyRepairs, startProxy } from "./use.ts";

const commandOf = (instruction) =>
  JSON.parse(RegExp(`^${instruction} .*?(\\[.*\\])$`, "m").exec(read(join(ROOT, "Dockerfile")))[1]);

test("the container's command is healthy, repairs a call and ends on SIGTERM", async () => {
  const health = new URL(commandOf("HEALTHCHECK").at(-1));
  const [, ...args] = commandOf("ENTRYPOINT");
  expect(args.join(" ")).toContain(`--listen 0.0.0.0 --port ${health.port}`);

  // The later options count, which keeps the test on a free port of loopback.
  const command = [join(RELEASE, `tool-repair-${PLATFORM}`), ...args, "--listen", "127.0.0.1", "--port", "0"];
  const proxy = await startProxy(command, { env: createSandbox().env });
  expect(await (await fetch(proxy.url + health.pathname)).json()).toMatchObject({ status: "ok" });
  await expectProxyRepairs(proxy.url);
  process.kill(proxy.pid, "SIGTERM");
  expect(await proxy.ended).toBe(0);
});
