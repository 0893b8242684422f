import { afterAll, vi } from "vitest";

// Quick test files share a process. Each still gets the source and the test support as if newly loaded.
vi.resetModules();
const { removeSandboxes } = await import("./sandbox.ts");

afterAll(removeSandboxes);
