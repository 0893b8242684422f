// A call that is blocked once comes twice in one reply.
import { expect, test } from "vitest";
import { call } from "../support/faults.ts";
import { OURS } from "../support/notes.ts";

export function twins({ dialect }, scene) {
  test("the second of two equal calls is no answer to the block of the first", () => {
    expect(scene.run.lastReply).toContain(OURS);
    expect(scene.run.mcpCalls).toEqual([]);
  });

  return {
    *turns() {
      yield ["twin_1", "twin_2"].map((id) => call(id, dialect.mcp, { label: "dry", dry_run: true }));
    },
  };
}
