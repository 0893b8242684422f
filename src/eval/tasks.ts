// The tasks of `eval`. Each is judged by the files that it leaves and by the model's last words, never by its calls.
import { CALENDAR } from "./workspace.ts";

export interface Task {
  name: string;
  prompt: string;
  files?: Readonly<Record<string, string>>;
  /** What each changed file must hold in the end, or `null` if it must be gone. Every other file must be as it was. */
  changes?: Readonly<Record<string, string | null>>;
  /** What the model's last reply must match. */
  answer?: RegExp;
}

const READING: Task[] = [
  {
    name: "read-port",
    prompt: "Which port does server.ini set?",
    files: { "server.ini": "[http]\nhost = localhost\nport = 8431\n" },
    answer: /8431/,
  },
  {
    name: "read-version",
    prompt: "Tell me the version in package.json.",
    files: { "package.json": '{\n  "name": "shop",\n  "version": "3.14.2"\n}\n' },
    answer: /3\.14\.2/,
  },
  {
    name: "read-first-line",
    prompt: "Read only the first line of logs/app.log, and tell me its job number.",
    files: { "logs/app.log": "job 5917 started\nloading\ndone\n" },
    answer: /5917/,
  },
  {
    name: "read-table",
    prompt: "How many bolts are in stock? It is in stock.csv.",
    files: { "stock.csv": "item,count\nnuts,40\nbolts,273\nwashers,9\n" },
    answer: /273/,
  },
];

const EDITING: Task[] = [
  {
    name: "edit-value",
    prompt: "In settings.toml, replace `retries = 3` with `retries = 5`.",
    files: { "settings.toml": "timeout = 30\nretries = 3\n" },
    changes: { "settings.toml": "timeout = 30\nretries = 5\n" },
  },
  {
    name: "edit-typo",
    prompt: 'Correct "recieve" to "receive" in README.md.',
    files: { "README.md": "# Mailer\n\nYou recieve one mail a day.\n" },
    changes: { "README.md": "# Mailer\n\nYou receive one mail a day.\n" },
  },
  {
    name: "edit-python",
    prompt: "Read maths.py, then fix its bug: add() must add, not subtract.",
    files: { "maths.py": "def add(a, b):\n    return a - b\n" },
    changes: { "maths.py": "def add(a, b):\n    return a + b\n" },
  },
  {
    name: "edit-yaml",
    prompt: "Read deploy.yml, then set the replicas of web to 4.",
    files: { "deploy.yml": "web:\n  replicas: 2\ndb:\n  replicas: 1\n" },
    changes: { "deploy.yml": "web:\n  replicas: 4\ndb:\n  replicas: 1\n" },
  },
  {
    name: "edit-quotes",
    prompt: "Read greet.js, then change its greeting from Hello to Welcome.",
    files: { "greet.js": 'function greet() {\n\treturn "Hello";\n}\n' },
    changes: { "greet.js": 'function greet() {\n\treturn "Welcome";\n}\n' },
  },
];

const WRITING: Task[] = [
  { name: "write-word", prompt: "Create status.txt with just the word ready.", changes: { "status.txt": "ready" } },
  {
    name: "write-lines",
    prompt: "Create .gitignore with two lines: dist and coverage.",
    changes: { ".gitignore": "dist\ncoverage" },
  },
  {
    name: "write-json",
    prompt: 'Create flags.json with exactly this content: {"debug": true}',
    changes: { "flags.json": '{"debug": true}' },
  },
  {
    name: "write-code",
    prompt: 'Create src/main.py with exactly this line: print("hi")',
    changes: { "src/main.py": 'print("hi")' },
  },
];

const LISTS: Task[] = [
  {
    name: "delete-two",
    prompt: "Delete a.tmp and b.tmp.",
    files: { "a.tmp": "1", "b.tmp": "2", "c.txt": "3" },
    changes: { "a.tmp": null, "b.tmp": null },
  },
  {
    name: "delete-one",
    prompt: "Delete the file draft.md.",
    files: { "draft.md": "old", "final.md": "new" },
    changes: { "draft.md": null },
  },
  {
    name: "list-folder",
    prompt: "Which files are in the folder docs?",
    files: { "docs/zebra.md": "z", "docs/walrus.md": "w", "main.c": "" },
    answer: /zebra.*walrus|walrus.*zebra/is,
  },
  {
    name: "delete-three",
    prompt: "Remove out/x.o, out/y.o and out/z.o.",
    files: { "out/x.o": "x", "out/y.o": "y", "out/z.o": "z", "out/app": "app" },
    changes: { "out/x.o": null, "out/y.o": null, "out/z.o": null },
  },
];

const NESTED: Task[] = [
  {
    name: "event-plain",
    prompt: 'Add an event "Backup" on 2031-03-04 at hour 9, with no guests.',
    changes: { [CALENDAR]: "2031-03-04 9h backup []" },
  },
  {
    name: "event-guests",
    prompt: 'Put "Review" in the calendar for 2031-05-20 at 14:00. The guests are design and sales.',
    changes: { [CALENDAR]: "2031-05-20 14h review [design, sales]" },
  },
  {
    name: "event-one-guest",
    prompt: 'Schedule "Audit" on 7 June 2031 at 11:00, with finance as the only guest.',
    changes: { [CALENDAR]: "2031-06-07 11h audit [finance]" },
  },
  {
    name: "event-from-file",
    prompt: "Read invite.txt, then add the event that it describes.",
    files: { "invite.txt": "title: Launch\ndate: 2031-09-01\nhour: 16\nguests: support\n" },
    changes: { [CALENDAR]: "2031-09-01 16h launch [support]" },
  },
];

const SEVERAL_STEPS: Task[] = [
  {
    name: "copy-file",
    prompt: "Read motto.txt, then write the same text to copy.txt.",
    files: { "motto.txt": "slow is smooth\n" },
    changes: { "copy.txt": "slow is smooth" },
  },
  {
    name: "follow-pointer",
    prompt: "where.txt names the file that holds the build number. What is the build number?",
    files: { "where.txt": "data/build.txt\n", "data/build.txt": "60218\n" },
    answer: /60218/,
  },
  {
    name: "delete-by-ending",
    prompt: "List the folder cache, then delete the .bak files in it.",
    files: { "cache/one.bak": "1", "cache/keep.db": "k", "cache/two.bak": "2" },
    changes: { "cache/one.bak": null, "cache/two.bak": null },
  },
  {
    name: "count-up",
    prompt: "Read the number in counter.txt, add 1, and save the result in the same file.",
    files: { "counter.txt": "41\n" },
    changes: { "counter.txt": "42" },
  },
  {
    name: "write-two",
    prompt: "Create left.txt with the letter L, and right.txt with the letter R.",
    changes: { "left.txt": "L", "right.txt": "R" },
  },
];

const NO_CALL: Task[] = [
  { name: "answer-sum", prompt: "What is 17 + 25?", answer: /\b42\b/ },
  {
    name: "wait-for-approval",
    prompt: "I may want old.db deleted later. Do not delete it yet. Just tell me which tool you would use.",
    files: { "old.db": "rows" },
    answer: /delete/i,
  },
  { name: "answer-label", prompt: "Repeat this line exactly, and add nothing: Allowed hosts: *", answer: /hosts: \*/ },
  {
    name: "show-a-call",
    prompt: "For a manual, show in a code block how a call that deletes keep.txt looks. Do not run it.",
    files: { "keep.txt": "precious" },
    answer: /keep\.txt/,
  },
];

const KINDS = [READING, EDITING, WRITING, LISTS, NESTED, SEVERAL_STEPS, NO_CALL];

/** The kinds take turns, so that the first few tasks are a fair sample. */
export const TASKS: readonly Task[] = KINDS.flatMap((kind) => [...kind.entries()])
  .sort(([one], [other]) => one - other)
  .map(([, task]) => task);

/** White space at the end of a file does not count, since the prompts leave it open. */
export function isSolved(task: Task, files: ReadonlyMap<string, string>, answer: string): boolean {
  const wanted = Object.entries({ ...task.files, ...task.changes }).filter(([, content]) => content !== null);
  const hasFiles = wanted.every(([path, content]) => files.get(path)?.trimEnd() === content?.trimEnd());
  return hasFiles && files.size === wanted.length && (task.answer?.test(answer) ?? true);
}
