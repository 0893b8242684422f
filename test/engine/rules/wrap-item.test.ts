import { anyOf, closed, each, fieldTable, integer, list, object, string, strings } from "../tables.ts";

const row = object({ name: string, size: integer }, ["name"]);

fieldTable("wrap-item", "files", {
  untouched: [
    [anyOf(string, strings), "a"],
    [object({ item: string }), { item: "a" }],
  ],
  fixed: [
    ...["a.ts", "My Notes.txt", "/Users/me/My Documents/a.txt", "3", "{name}.ts", "app/[id]/page.tsx"].map((text) => [
      strings,
      text,
      [text],
    ]),
    [list(integer), 3, [3]],
    [list(integer), "3", [3]],
    [list({ enum: ["to do", "done"] }), "To Do", ["to do"]],
    [list(row), { name: "a", size: "1" }, [{ name: "a", size: 1 }]],
    [strings, { item: "a" }, ["a"]],
    [strings, { item: ["a", "b"] }, ["a", "b"]],
    [list(row), { item: [{ name: "a" }] }, [{ name: "a" }]],
    [list(list(integer)), { item: [{ item: [1, 2] }, { item: 3 }] }, [[1, 2], [3]]],
    [list(closed({ item: string }, ["item"])), { item: "a" }, [{ item: "a" }]],
  ],
  refused: [
    ...each(strings, [
      "",
      " ",
      "a\nb",
      "a\r",
      "a,b",
      "a;b",
      "\bword\b",
      "a|b",
      "a.ts b.ts",
      "src lib",
      "Makefile main.c",
      "/a/b /c/d",
      "<file>a</file>",
      "北京，上海",
      "[a",
      " [a.ts]",
      '{"a":',
      '"a"',
      "None",
      "<item>a</item>",
      null,
      3,
      { item: "a, b" },
      { 0: "a" },
    ]),
    ...each(list({ type: "object" }), [{ 0: {}, 1: {} }, { files: [{ a: 1 }] }, { item: { a: 1 } }]),
    [list({ enum: ["a"] }), "b"],
    [list(string, { minItems: 2 }), "a"],
    [list(list(integer)), [1, 2]],
    [list(object({ name: string })), { other: 1 }],
  ],
});

for (const name of ["command", "cmd", "args", "argv", "extraArgs"])
  fieldTable("wrap-item", name, {
    fixed: [[strings, "ls", ["ls"]]],
    refused: each(strings, ["ls -l", { item: "ls -l" }]),
  });

fieldTable("wrap-item", "queries", { fixed: [[strings, "node.js stream docs", ["node.js stream docs"]]] });
fieldTable("wrap-item", "patterns", { fixed: [[strings, "a|b", ["a|b"]]] });
fieldTable("wrap-item", "labels", { refused: each(strings, ["bug urgent", "--force --all"]) });

const whole = (texts) => texts.map((text) => [strings, text, [text]]);

fieldTable("wrap-item", "names", {
  fixed: whole(["pages/[id].tsx", "O'Brien", 'f("a")', "a[0]", "a{b}"]),
  refused: each(strings, [
    'later"]',
    "later']",
    "later]",
    'later"',
    '"later',
    'later\\"]',
    'later"}',
    "later')",
    'a"]["b',
    "later”",
  ]),
});
fieldTable("wrap-item", "queries", {
  fixed: whole(['a 27" monitor', "1) call home", 'who said "no"']),
  refused: each(strings, ['call home"] ']),
});
fieldTable("wrap-item", "patterns", { fixed: whole(["TODO\\["]), refused: each(strings, ['*.ts"]']) });
