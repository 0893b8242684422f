import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { repairEdit } from "../../../src/engine/check-edit.ts";
import { misses, readSources, score } from "./spoiled-edits.ts";

const RUNS = { seed: 20, numRuns: Number(process.env.EDIT_RUNS ?? 1500) };
const STATEMENTS = ["go(N)", "if x > N:", 'say("N")', "y = 'N'", "return N", "}", "", "end"];

const line = fc.record({ depth: fc.nat(3), statement: fc.constantFrom(...STATEMENTS), number: fc.nat(40) });
const lines = (minLength, maxLength) => fc.array(line, { minLength, maxLength });

/** A file, and an exact edit of whole lines that keeps some context. */
const exactEdit = fc
  .record({
    parts: fc.tuple(lines(0, 6), lines(0, 2), lines(1, 3), lines(0, 3), lines(0, 2), lines(0, 6)),
    unit: fc.constantFrom("    ", "  ", "\t"),
    margin: fc.nat(2),
    end: fc.constantFrom("\n", "\r\n"),
  })
  .map(({ parts, unit, margin, end }) => {
    const print = ({ depth, statement, number }) =>
      statement && unit.repeat(margin + depth) + statement.replace("N", number);
    const [above, before, removed, written, after, below] = parts.map((part) => part.map(print));
    const [sent, wanted] = [removed, written].map((middle) => [...before, ...middle, ...after]);
    const [text, oldText, newText] = [[...above, ...sent, ...below, ""], sent, wanted].map((all) => all.join(end));
    return { text, oldText, newText, indent: unit.repeat(margin) };
  })
  .filter(
    ({ text, oldText, newText }) => /^\s*\S/.test(oldText) && oldText !== newText && text.split(oldText).length === 2,
  );

const eachLine = (change) => (text, edit) => text.replace(/^[^\r\n]+/gm, (found) => change(found, edit));
const SLIPS = {
  dedented: eachLine((found, { indent }) => found.slice(indent.length)),
  "too deep": eachLine((found, { indent }) => indent + found),
  "spaces for tabs": (text) => text.replaceAll("\t", "    "),
  "line feeds": (text) => text.replaceAll("\r\n", "\n"),
  "trailing space": eachLine((found) => `${found} `),
  "doubled escapes": (text) => JSON.stringify(text).slice(1, -1),
};

test.for(Object.entries(SLIPS))("a repaired edit gives the same file as the exact one: %s", ([, slip]) => {
  const counts = { valid: 0, repaired: 0, rejected: 0 };
  fc.assert(
    fc.property(exactEdit, (exact) => {
      const { text } = exact;
      const outcome = repairEdit({ text, oldText: slip(exact.oldText, exact), newText: slip(exact.newText, exact) });
      counts[outcome.status]++;
      if (outcome.status !== "repaired") return;
      expect(text.split(outcome.oldText).join(outcome.newText)).toBe(text.split(exact.oldText).join(exact.newText));
    }),
    RUNS,
  );
  expect(counts.repaired).toBeGreaterThan(counts.rejected / 5);
});

test("any edit is left as sent or made exact, and no message shows a line that it may not", () => {
  const piece = fc.constantFrom("a", "bc", "secret", " ", "\t", "\n", "\r\n", "\\n", "\\", '"', "’", "}", "1|");
  const text = (maxLength) => fc.array(piece, { maxLength }).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(text(25), text(6), text(6), (file, oldText, newText) => {
      const outcome = repairEdit({ text: file, oldText, newText, mayShow: (shown) => !shown.includes("secret") });
      if (outcome.status === "repaired") expect(file.split(outcome.oldText)).toHaveLength(2);
      else expect(outcome).toMatchObject({ oldText, newText });
      expect(outcome.message ?? "").not.toContain("secret");
    }),
    RUNS,
  );
});

test("of spoiled edits of real files, 40% are repaired right, at most 1 in 1,000 wrong, and no stale one", () => {
  const python = fileURLToPath(new URL("../../../hooks-config/hermes", import.meta.url));
  const rows = score(misses(readSources([python]), 2000, 2), repairEdit);
  const { right, wrong } = rows.get("all");
  expect(right).toBeGreaterThanOrEqual(800);
  expect(wrong.length, JSON.stringify(wrong)).toBeLessThanOrEqual(2);
  expect(wrong.filter(({ kind }) => /again|since/.test(kind))).toEqual([]);
});
