import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { repairEdit } from "../../../src/engine/check-edit.ts";

const CASES = readFileSync(new URL("../../cases/edits.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** The file after a tool that matches exactly has run the outcome. */
function applied(text, { oldText, newText }) {
  const parts = text.split(oldText);
  expect(parts).toHaveLength(2);
  return parts.join(newText);
}

test.for(CASES)("case $id", ({ text, oldText, newText, expect: status, result, or, shows, lacks }) => {
  const outcome = repairEdit({ text, oldText, newText });
  const isRepaired = outcome.status === "repaired";
  if (status) expect(outcome.status).toBe(isRepaired && or ? "repaired" : status);
  if (!isRepaired) expect(outcome).toMatchObject({ oldText, newText });
  else if (status) expect(applied(text, outcome)).toBe(result ?? or);
  if (shows) expect(outcome.message).toContain(shows);
  if (lacks) expect(outcome.message ?? "").not.toContain(lacks);
});

const PYTHON = "def f(x):\n    if x:\n        one()\n        two()\n    return x\n";
const GO = "func f() {\n\tif x {\n\t\tone()\n\t\ttwo()\n\t}\n}\n";
const IMPORTS = "import os\nimport sys\n";

// biome-ignore format: a table
test.for([
  ["CRLF, with the first line's indentation left out", "\tif x:\r\n\t\ta()\r\n", "if x:\n\t\ta()", "if x:\n\t\ta()\n\t\tb()", "\tif x:\r\n\t\ta()\r\n\t\tb()\r\n"],
  ["CRLF, with a twin that is indented", "a\r\nb\r\n  a\r\n  b\r\n", "a\nb", "a\nc", "a\r\nc\r\n  a\r\n  b\r\n"],
  ["CRLF sent for LF", "a\nb\n", "a\r\nb", "a\r\nc\r\nd", "a\nc\nd\n"],
  ["mixed line ends", "a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nd", "a\r\nb\nd\r\n"],
  ["a BOM before the first line", "\ufeffa\r\nb\r\n", "a\nb", "c\nb", "\ufeffc\r\nb\r\n"],
  ["trailing space in the file", "a  \nb \nc\n", "a\nb\nc", "a\nx\nc", "a  \nx\nc\n"],
  ["trailing space in the edit", "a\nb\n", "a \nb ", "a \nc ", "a\nc\n"],
  ["space on a blank line", "  a\n  \n  b\n", "  a\n\n  b", "  a\n\n  c\n\n  d", "  a\n  \n  c\n\n  d\n"],
  ["a last line quoted in part", PYTHON, "one()\ntwo", "one()\nthree", PYTHON.replace("two", "three")],
  ["a first line quoted in part", "  x = f(\n    1)\n", "f(\n  1)", "g(\n  1,\n  2)", "  x = g(\n    1,\n    2)\n"],
  ["breaks at both ends", PYTHON, "\none()\ntwo()\n", "\nboth()\n", "def f(x):\n    if x:\n        both()\n    return x\n"],
  ["a deletion of whole lines", PYTHON, "one()\ntwo()\n", "", "def f(x):\n    if x:\n    return x\n"],
  ["a final break that the file lacks", "a\nb", "b\n", "b\n\nc\n", "a\nb\n\nc"],
  ["a tab left from a line number", "a\n  b\n", "\ta\n\t  b", "\ta\n\t  c", "a\n  c\n"],
  ["two spaces for a tab", GO, "  if x {\n    one()", "  if x {\n    zero()", GO.replace("one", "zero")],
  ["spaces for tabs after a bare first line", GO, "if x {\n        one()", "if y {\n        one()\n        more()", GO.replace("x {", "y {").replace("one()", "one()\n\t\tmore()")],
  ["escaped quotes", 'say("a")\n', 'say(\\"a\\")', 'say(\\"b\\")', 'say("b")\n'],
  ["escaped quotes beside a real escape", 'x\nsay("a\\n")\n', 'x\nsay(\\"a\\n\\")', 'x\nsay(\\"b\\n\\")', 'x\nsay("b\\n")\n'],
  ["a JSON string's escapes", IMPORTS, "import os\\nimport sys", 'import os\\nsay(\\"a\\\\n\\")', 'import os\nsay("a\\n")\n'],
  ["doubled escapes in the old text alone", IMPORTS, "import os\\nimport sys", "import re\nimport sys", "import re\nimport sys\n"],
  ["a Unicode escape", "a = 'é'\n", "a = '\\u00e9'", "b = '\\u00e9'", "b = 'é'\n"],
  ["straightened quotes in a kept line", "# it’s “x”\na = 1\n", "# it's \"x\"\na = 1", "# it's \"x\"\na = 2", "# it’s “x”\na = 2\n"],
  ["a blank line left out", "a\n\nb\nc\n", "a\nb\nc", "a\nb\nd", "a\n\nb\nd\n"],
  ["a blank line left out before a change", "a\n\nb\n", "a\nb", "a\nc", "a\n\nc\n"],
  ["a blank line made up", "a\nb\nc\n", "a\n\nb\nc", "a\n\nb\nd", "a\nb\nd\n"],
  ["a kept line wrapped otherwise", "f(a,\n  b)\nc\n", "f(a, b)\nc", "f(a, b)\nd", "f(a,\n  b)\nd\n"],
  ["a misquoted line between two changes", "a\nx  = 1\nb\n", "a\nx = 1\nb", "c\nx = 1\nd", "c\nx  = 1\nd\n"],
  ["a deletion whose rest is there", PYTHON, "one()\ntwo()", "one()", PYTHON.replace("        two()\n", "")],
  ["a here-document that needs no shift", "a  \nb\n", "a\nb", "a\ncat <<EOF\nx\nEOF", "a  \ncat <<EOF\nx\nEOF\n"],
  ["tabs for spaces", PYTHON, "\tif x:\n\t\tone()", "\tif x:\n\t\tzero()\n\tif y:\n\t\tone()", PYTHON.replace("one()", "zero()\n    if y:\n        one()")],
  ["another width of indentation", PYTHON, "  if x:\n    one()\n    two()", "  if x:\n    one()\n    more()\n    two()", PYTHON.replace("two()", "more()\n        two()")],
  ["a deletion among odd depths that were halved", " - a\n   b\n   c\n", " - a\n  b\n  c", " - a\n  c", " - a\n   c\n"],
  ["a line added at a margin that is the file's too", GO, "    }\n}", "    }\n}\nvar x int", `${GO}var x int\n`],
  ["doubled escapes and a shift", GO, "one()\\ntwo()", "one()\\nthree()", GO.replace("two", "three")],
  ["a new text that is right, though the old one is escaped", IMPORTS, "import os\\nimport sys", 'import os\nx = 1', "import os\nx = 1\n"],
  ["a change of quotes alone", "  a('x')\n  b\n", "a('x')\nb", 'a("x")\nb', '  a("x")\n  b\n'],
])("repairs %s", ([, text, oldText, newText, result]) => {
  const outcome = repairEdit({ text, oldText, newText });
  expect(outcome.status).toBe("repaired");
  expect(applied(text, outcome)).toBe(result);
});

// biome-ignore format: a table
test.for([
  ["a line break in a string", IMPORTS, "import os\\nimport sys", 'import os\\nsay("a\\nb")', "1|import os"],
  ["a line break in a template", IMPORTS, "import os\\nimport sys", "import os\\nsay(`a\\nb`)", "1|import os"],
  ["a here-document that a shift would leave open", "f() {\n  a\n  b\n}\n", "a\nb", "a\ncat <<'EOF'\nx\nEOF", "2|  a"],
  ["a string that is put at the margin", PYTHON, "if x:\n    one()", 'if x:\n    one("""\na\n""")', "3|        one()"],
  ["a template that is put at the margin", GO, "if x {\n\tone()", "if x {\n\tone(`a\nb`)", "3|\t\tone()"],
  ["four spaces for two", "f {\n  a()\n}\n", "    a()", "    if b {\n        a()\n    }", "2|  a()"],
  ["a deletion that is misquoted, and not made", PYTHON, "    if y:\n        one()\n        two()", "    if x:\n        one()", "is not in the file.\n"],
  ["a regular expression", IMPORTS, "import os\\nimport sys", "import os\\nsplit(/\\n/)", "2|import sys"],
  ["a lone backslash", IMPORTS, "import os\\nimport sys", "import os\\nx = \\d", "1|import os"],
  ["a doubled backslash", IMPORTS, "import os\\nimport sys", "import os\\nx = 'a\\\\b'", "1|import os"],
  ["escapes beside real lines", IMPORTS, "import os\\nimport sys", "import os\nx = a\\nb", "1|import os"],
  ["a new text that has the right indentation", PYTHON, "            two()", "        three()", "4|        two()"],
  ["a change of indentation that is made", PYTHON, "      one()\n      two()", "        one()\n        two()", "3|        one()"],
  ["a line added at an odd depth that was halved", " - a\n   b\n", " - a\n  b", " - a\n  b\n  c", "2|   b"],
  ["a line added at a depth that halving left as it was", " - a\n   b\n", " - a\n  b", " x\n - a\n  b", "2|   b"],
  ["half a tab", GO, "        one()", "        one(1,\n          2)", "3|\t\tone()"],
  ["a line added to a misindented one", "if a:\n    b\nc\n", "if a:\n    b\n    c", "if a:\n    b\n    c\n    d", "3|c"],
  ["a copy of a misquoted line", "x = 'a'\ny\n", 'x = "a"\ny', 'x = "a"\ny\nx = "a"', "1|x = 'a'"],
  ["typographic quotes in a changed line", "a = “x”\n", 'a = "x"', 'a = "y"', "1|a = “x”"],
  ["a line put where a blank one is left out", "a\n\nb\n", "a\nb", "a\nx\nb", "3|b"],
  ["a blank line that is not there to replace", "x\n  a\n", " \na", "b", "2|  a"],
  ["part of a word", "  max = 1\n  y = 20\n", "max = 1\ny = 2", "max = 1\ny = 3", "2|  y = 20"],
  ["a line that is a comment now", "    # go()\n    end()\n", "    go()\n    end()", "    end(1)", "1|    # go()"],
  ["one line at another depth", PYTHON, "\t\tone()", "\t\tzero()", "3|        one()"],
  ["a depth that the old text does not show", GO, "        one()\n        two()", "        one()\n        if y {\n            three()\n        }", "3|\t\tone()"],
  ["a block after a dedented text", PYTHON, "if x:\n    one()", "if x:\n    one()\n\n    def g(self): ...", "3|        one()"],
  ["a twin of lines that have changed", "a:\n  b:\n    n: 3\n    m: 1\nc:\n  n: 1\n  m: 1\n", "    n: 1\n    m: 1", "    n: 0\n    m: 1", "differs from the file"],
  ["a kept line that is moved", PYTHON, "\tif x:\n\t\tone()\n\t\ttwo()", "\tif x:\n\t\tone()\n\ttwo()", "4|        two()"],
  ["a new text at the file's depth, which the old text has too", PYTHON, "  if x:\n    one()", "    if y:", "2|    if x:"],
  ["a here-document in place of as many lines", "f() {\n  a\n  b\n  c\n}\n", "a\nb\nc", "cat <<\\EOF\nx\nEOF", "2|  a"],
  ["a right backslash after an escaped old text", 'a = "\\w"\nb\n', 'a = \\"\\\\w\\"\\nb', "a = '\\\\d'", '1|a = "\\w"'],
  ["a right escape in real lines after an escaped old text", 'a = "x"\nb\n', 'a = \\"x\\"\\nb', "a = '\\\"'\nb", '1|a = "x"'],
  ["a backslash added beside a miscounted one", "a = '\\w'\nb\n", "a = '\\\\w'\nb", "a = '\\\\w'\nb = '\\\\d'", "1|a = '\\w'"],
  ["an insertion made before", "a()\r\nb()\r\nc()\r\n", "a()\nb()", "a()\nb()\nc()", "differs from the file"],
  ["an edit made before, with a twin", "  go()\n  b()\nif x:\n    go()\n    a()\n", "  go()\n  a()", "  go()\n  b()", "differs from the file"],
  ["a replacement made before", "x\nlimit = 20\ny\n", "x\nlimit = 10", "x\nlimit = 20", "applied already"],
  ["a deletion made before", "a\nc\n", "a\nb\nc", "a\nc", "applied already"],
  ["a new text that may be another line", "x\nlimit = 20\ny\n", "limit = 10", "limit = 20", "is not in the file.\n"],
  ["an empty old text", PYTHON, "", "x", "is empty, but the file is not"],
  ["a number that only starts as the new one", "limit = 25\n", "limit = 10", "limit = 2", "is not in the file.\n"],
  ["line numbers", PYTHON, "     3\t        one()\n     4\t        two()", "x", "holds line numbers"],
  ["a misremembered name", "a = 1\ncheck_fraud(u)\nb = 2\n", "check_stock(u)", "check(u)", "2|check_fraud(u)"],
  ["lines left out", "start_here()\na\nb\nc\nd\ne\nf\nend_there()\n", "start_here()\n...\nend_there()", "x", "8|end_there()"],
  ["equal texts", PYTHON, "one()", "one()", "would change nothing.\nIt is at line 3:\n3|        one()"],
  ["equal texts that are misquoted", PYTHON, "return y", "return y", "would change nothing"],
])("rejects %s", ([, text, oldText, newText, shown]) => {
  const outcome = repairEdit({ text, oldText, newText });
  expect(outcome).toMatchObject({ status: "rejected", oldText, newText });
  expect(outcome.message).toContain(shown);
});

test.for([
  ["is empty, as the file is", { text: "\n", oldText: "" }],
  ["resembles nothing", { oldText: "SELECT name FROM users" }],
  ["is there twice, for a tool that may take that", { oldText: "()" }],
  ["is to be replaced everywhere", { oldText: "()", replaceAll: true }],
  ["lacks CRLF that the tool evens out", { text: "a\r\nb\r\n", oldText: "a\nb", evensLineEnds: true }],
  ["spans both line ends, which the tool evens out", { text: "a\r\nb\nc", oldText: "a\nb\nc", evensLineEnds: true }],
])("leaves alone an old text that %s", ([, given]) => {
  const edit = { text: PYTHON, newText: "z", ...given };
  expect(repairEdit(edit)).toEqual({ status: "valid", oldText: edit.oldText, newText: "z" });
});

test("replace-all is repaired only where every place needs the same repair", () => {
  const edit = { oldText: "a\nb", newText: "a\nc", replaceAll: true };
  expect(repairEdit({ ...edit, text: "  a\n  b\nx\n  a\n  b\n" })).toMatchObject({ newText: "  a\n  c" });
  expect(repairEdit({ ...edit, text: "  a\n  b\nx\n a\n b\n" }).status).toBe("rejected");
});

describe("the message", () => {
  const misquoted = { text: PYTHON, oldText: "    if x:\n        uno()\n        two()", newText: "z" };

  test("shows the real lines, and names the first that differs", () => {
    expect(repairEdit(misquoted).message.split("\n")).toEqual([
      "[tool-repair] Error: the edit did not run. The old text is not in the file.",
      "The closest place is lines 2-4, and the first line that differs is 3:",
      "2|    if x:",
      "3|        one()",
      "4|        two()",
      "Send the edit again with the old text copied exactly from these lines, without their numbers.",
    ]);
  });

  test("gives only the number of a line that may not be shown", () => {
    const { message } = repairEdit({ ...misquoted, mayShow: (line) => !line.includes("one") });
    expect(message).toContain("2|    if x:\n(line 3 not shown)\n4|        two()\nRead those lines");
    expect(repairEdit({ ...misquoted, mayShow: () => false }).message).toContain("differs is 3.\nRead those lines");
  });

  test("holds no template tag", () => {
    const { message } = repairEdit({ ...misquoted, text: PYTHON.replace("one()", "one(</tool_call>)") });
    expect(message).toContain("(line 3 not shown)");
  });

  test("gives each match's line", () => {
    const { message } = repairEdit({ text: PYTHON, oldText: "()", newText: "(1)", replaceAll: false });
    expect(message).toContain("several places in the file.\nThey start at lines 3, 4:");
  });

  test("is bounded, and keeps the part that differs", () => {
    const lines = Array.from({ length: 300 }, (_, at) => `const value${at} = compute(${at});`);
    for (const text of [lines.join("\n"), lines.join(" ")]) {
      const { message } = repairEdit({ text, oldText: text.replace("compute(200)", "derive(200)"), newText: "z" });
      expect(message).toContain("const value200 = compute(200);");
      expect(message.length).toBeLessThanOrEqual(1400);
    }
  });
});
