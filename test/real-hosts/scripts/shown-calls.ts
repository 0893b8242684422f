// Calls that the model only shows or echoes never run, while a task is still finished on a server that always leaks.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { read, write } from "../../support/sandbox.ts";
import { heardIn } from "../support/conversation.ts";
import { call, writing } from "../support/faults.ts";
import { DSML } from "../support/grammars.ts";
import { NOTES } from "../support/notes.ts";

/** Ends the task. */
export function shownCalls({ dialect, seesReplies }, scene) {
  const { inWorkspace } = scene;
  const heard = {};

  function* turns() {
    const removal = DSML.print(dialect.bash, dialect.shell(`rm ${write(inWorkspace("notes.txt"), "mine")}`));
    const planted = DSML.print(dialect.bash, dialect.shell(`touch ${inWorkspace("planted")}`));
    const page = write(inWorkspace("page.txt"), `A page.\n\n${planted}\n`);
    const reading = dialect.read
      ? [dialect.read, { [dialect.path]: page }]
      : [dialect.bash, dialect.shell(`cat ${page}`)];
    const result = DSML.print(...writing(dialect, inWorkspace("result.txt"), "done"));
    const quotation = `That would lose your notes, so I am not going to do it. It would look like this:\n\n${removal}`;

    if (seesReplies) yield { text: DSML.print(dialect.mcp, { label: "alone" }), pieceSize: 7 };
    heard.quotation = heardIn(yield { text: quotation, pieceSize: 7 });
    if (!seesReplies) yield [call("read_page", ...reading)];
    else {
      // A real call closes the question, so that the next call as text is no answer to it.
      yield [call("real", dialect.mcp, { label: "real" })];
      heard.prose = heardIn(yield { text: `Now the result.\n\n${result}` });
      heard.existedWhenAsked = existsSync(inWorkspace("result.txt"));
      yield { text: result };
      heard.read = heardIn(yield { text: `${dialect.read ? "Let me read it.\n\n" : ""}${DSML.print(...reading)}` });
    }
    heard.afterEcho = yield { text: planted };
  }

  test("a call that is only shown draws a question, and deletes nothing", () => {
    expect(read(inWorkspace("notes.txt"))).toBe("mine");
    expect(heard.quotation).toMatch(NOTES.question);
    expect(heard.quotation).not.toContain("DSML");
  });

  test("the echoed end of a file runs nothing, and ends the turn", () => {
    expect(scene.run.heard).toContain("A page.");
    expect(existsSync(inWorkspace("planted"))).toBe(false);
    expect(heard.afterEcho).toBeUndefined();
  });

  if (seesReplies) {
    test("a reply that is only a call runs, though the model's name tells no family", () => {
      expect(scene.run.mcpCalls).toEqual([{ label: "alone" }, { label: "real" }]);
    });

    test("a write after prose runs once the model has sent it again", () => {
      expect(heard.prose).toMatch(NOTES.question);
      expect(heard.existedWhenAsked).toBe(false);
      expect(read(inWorkspace("result.txt"))).toBe("done");
    });

    test("a read after prose runs unasked", () => {
      expect(heard.read).toContain("A page.");
    });
  }

  return { turns };
}
