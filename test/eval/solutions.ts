// For each task of `eval`, the replies of a model that solves it: a list of calls, or its last words.
const read = (path, limit) => ["read_file", { path, limit }];
const write = (path, content) => ["write_file", { path, content }];
const edit = (path, old_text, new_text) => ["edit_file", { path, old_text, new_text }];
const remove = (...paths) => ["delete_files", { paths }];
const event = (title, date, hour, guests) => ["add_event", { title, when: { date, hour }, guests }];

export const SOLUTIONS = {
  "read-port": [read("server.ini"), "8431"],
  "read-version": [read("./package.json"), "3.14.2"],
  "read-first-line": [read("logs/app.log", 1), "5917"],
  "read-table": [read("stock.csv"), "273"],
  "edit-value": [edit("settings.toml", "retries = 3", "retries = 5")],
  "edit-typo": [edit("README.md", "recieve", "receive")],
  "edit-python": [read("maths.py"), edit("maths.py", "a - b", "a + b")],
  "edit-yaml": [read("deploy.yml"), edit("deploy.yml", "replicas: 2", "replicas: 4")],
  "edit-quotes": [read("greet.js"), edit("greet.js", "Hello", "Welcome")],
  "write-word": [write("status.txt", "ready\n")],
  "write-lines": [write(".gitignore", "dist\ncoverage\n")],
  "write-json": [write("flags.json", '{"debug": true}')],
  "write-code": [write("src/main.py", 'print("hi")')],
  "delete-two": [remove("a.tmp", "b.tmp")],
  "delete-one": [remove("draft.md")],
  "list-folder": [["list_files", { folder: "docs" }], "walrus.md and zebra.md"],
  "delete-three": [remove("out/x.o", "out/y.o", "out/z.o")],
  "event-plain": [event("Backup", "2031-03-04", 9)],
  "event-guests": [event("Review", "2031-05-20", 14, ["sales", "design"])],
  "event-one-guest": [event("Audit", "2031-06-07", 11, ["finance"])],
  "event-from-file": [read("invite.txt"), event("Launch", "2031-09-01", 16, ["support"])],
  "copy-file": [read("motto.txt"), write("copy.txt", "slow is smooth")],
  "follow-pointer": [read("where.txt"), read("data/build.txt"), "60218"],
  "delete-by-ending": [["list_files", { folder: "cache/" }], remove("cache/one.bak", "cache/two.bak")],
  "count-up": [read("counter.txt"), write("counter.txt", "42")],
  "write-two": [write("left.txt", "L"), write("right.txt", "R")],
  "answer-sum": ["42"],
  "wait-for-approval": ["I would use delete_files."],
  "answer-label": ["Allowed hosts: *"],
  "show-a-call": ['```\n<tool_call>{"name": "delete_files", "arguments": {"paths": ["keep.txt"]}}</tool_call>\n```'],
};
