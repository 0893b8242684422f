// Makes edits of real source files whose result is known, spoils them as models do, and counts what becomes of them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { KnownFile } from "../../../src/session/edits/known-file.ts";
import { MemoryStore } from "../../../src/state/store.ts";

const LANGUAGES = {
  Python: /\.py$/,
  YAML: /\.ya?ml$/,
  TypeScript: /(?<!\.d)\.ts$/,
  Markdown: /\.md$/,
  Makefile: /(?:^|\/)Makefile$|\.mk$/,
};
/** Packages that the lock file pins. They hold no Python. */
const FOLDERS = ["ajv", "fast-uri", "json-schema-traverse", "retry", "commander", "jsonrepair"].map((name) =>
  fileURLToPath(new URL(`../../../node_modules/${name}`, import.meta.url)),
);
const FILES_PER_LANGUAGE = 200;
const LINES_PER_FILE = 300;

/** For each language that the folders hold, its files as lists of lines. */
export function readSources(moreFolders = []) {
  const paths = [...FOLDERS, ...moreFolders].flatMap((folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []))
      .sort(),
  );
  const byLanguage = Object.values(LANGUAGES).map((pattern) => {
    const all = paths.filter((path) => pattern.test(path));
    return all
      .filter((_, at) => at % Math.ceil(all.length / FILES_PER_LANGUAGE) === 0)
      .map((path) => readFileSync(path, "utf8").split(/\r?\n/).slice(0, LINES_PER_FILE))
      .filter((lines) => lines.length >= 12);
  });
  return byLanguage.filter((files) => files.length > 0);
}

/** Gives whole numbers below its argument (mulberry32). */
function seededRandom(seed) {
  let state = seed;
  return (below) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * below);
  };
}

const indentOf = (line) => /^[ \t]*/.exec(line)[0];
const hasText = (line) => line.trim() !== "";
const reworded = (line, mark) => (/\w/.test(line) ? line.replace(/\w+(?=\W*$)/, `$&${mark}`) : `${line} ${mark}`);
const ESCAPED_LINES = ['digits = "\\\\d+"', 'print("done\\n")', "root = 'C:\\\\new'", "split(/\\t|\\n/)"];

/** Each gives the lines that replace line `at` of the old text. `other` is a few lines from elsewhere in the file. */
const CHANGES = [
  ({ line }) => [reworded(line, "2")],
  ({ line }) => [reworded(line, "_new")],
  () => [],
  ({ line, other }) => [line, indentOf(line) + reworded(other[0].trim(), "3")],
  ({ line, other }) => [indentOf(line) + reworded(other[0].trim(), "4"), line],
  ({ line, other }) => [line, "", ...other.map((each) => reworded(each, "5"))],
  ({ line, step }) => [`${indentOf(line)}if ready:`, step + line],
  ({ line, escaped }) => [line, indentOf(line) + escaped],
];

const trimmedFiles = new WeakMap();

/** Whether these lines are in the file once more, at any indentation. */
function hasTwin(lines, start, length) {
  if (!trimmedFiles.has(lines)) trimmedFiles.set(lines, `\n${lines.map((line) => line.trim()).join("\n")}\n`);
  const text = trimmedFiles.get(lines);
  const part = `\n${lines
    .slice(start, start + length)
    .map((line) => line.trim())
    .join("\n")}\n`;
  return hasText(lines[start]) && text.includes(part, text.indexOf(part) + 1);
}

/** One to six whole lines that are there once, and a change to one of them. */
function exactEdit(lines, random, needsTwin) {
  const start = random(lines.length);
  const old = lines.slice(start, start + 1 + random(6));
  if (needsTwin && !hasTwin(lines, start, old.length)) return undefined;
  const at = random(old.length);
  const otherStart = random(lines.length);
  const other = lines.slice(otherStart, otherStart + 1 + random(3)).filter(hasText);
  if (![old[0], old.at(-1), old[at], other[0] ?? ""].every(hasText)) return undefined;
  const step = indentOf(lines.find((line) => hasText(line) && indentOf(line) && !/^ \*/.test(line)) ?? "  ");
  const escaped = ESCAPED_LINES[random(ESCAPED_LINES.length)];
  const changed = old.toSpliced(at, 1, ...CHANGES[random(CHANGES.length)]({ line: old[at], other, step, escaped }));
  const end = changed.length === 0 || random(4) === 0 ? "\n" : "";
  const [text, oldText] = [`${lines.join("\n")}\n`, old.join("\n") + end];
  const newText = changed.length === 0 ? "" : changed.join("\n") + end;
  if (text.split(oldText).length !== 2) return undefined;
  const changedSince = `${lines.with(start + at, reworded(old[at], "9")).join("\n")}\n`;
  const margin = old
    .filter(hasText)
    .map(indentOf)
    .sort((a, b) => a.length - b.length)[0];
  return { text, oldText, newText, result: text.split(oldText).join(newText), changedSince, margin, step };
}

const eachIndent = (change) => (text, edit) => text.replace(/^[ \t]*(?=\S)/gm, (indent) => change(indent, edit));
const SLIPS = {
  "shifted left": eachIndent((indent, { margin }) =>
    indent.startsWith(margin) ? indent.slice(margin.length) : indent,
  ),
  "shifted right": eachIndent((indent, { step }) => step + indent),
  halved: eachIndent((indent) => indent.replace(/ {2}/g, " ")),
  doubled: eachIndent((indent) => indent + indent),
  tabbed: eachIndent((indent, { step }) => indent.replaceAll(step, step.includes("\t") ? "    " : "\t")),
  escaped: (text) => JSON.stringify(text).slice(1, -1),
};

const STALE = {
  "sent again": (edit) => ({ ...edit, text: edit.result, wasMade: true }),
  "file changed since": (edit) => ({ ...edit, text: edit.changedSince, result: edit.changedSince }),
};

/**
 * A kind's name, its share of the misses, and what it makes of an exact edit: the texts that are sent, the file at that
 * time, and the file that is wanted. A stale edit must change nothing.
 */
const KINDS = [
  ...Object.entries(SLIPS).flatMap(([name, slip]) => [
    [
      `${name}, both texts`,
      3,
      (edit) => ({ ...edit, oldText: slip(edit.oldText, edit), newText: slip(edit.newText, edit) }),
    ],
    [`${name}, old text only`, 1, (edit) => ({ ...edit, oldText: slip(edit.oldText, edit) })],
  ]),
  ...Object.entries(STALE).flatMap(([name, spoil]) => [
    [name, 1, spoil],
    [`${name}, with a twin`, 1, spoil],
  ]),
];

/** What a session knows once the model has read the file. */
function afterRead(lines) {
  const known = new KnownFile(new MemoryStore(), undefined, "file");
  const numbered = lines.map((line, at) => `${at + 1}\t${line}`).join("\n");
  known.rememberCall({ tool: { action: "read" }, replacements: [] }, numbered, () => undefined);
  return (text) => known.hasSeenText(text);
}

/** Misses of every kind in turn: edits whose old text is not in the file as sent. */
export function* misses(sources, count, seed) {
  const random = seededRandom(seed);
  const kinds = KINDS.flatMap(([kind, share, spoil]) => Array(share).fill([kind, spoil]));
  const sessions = new Map();
  for (let made = 0; made < count; ) {
    const files = sources[random(sources.length)];
    const lines = files[random(files.length)];
    const [kind, spoil] = kinds[made % kinds.length];
    const exact = exactEdit(lines, random, kind.endsWith("twin"));
    const miss = exact && spoil(exact);
    if (!miss || miss.text.includes(miss.oldText)) continue;
    if (!sessions.has(lines)) sessions.set(lines, afterRead(lines));
    made++;
    yield { ...miss, kind, wasShown: sessions.get(lines) };
  }
}

/** Counts by kind and in all. `wrong` lists each repair to another file, and each false "applied already". */
export function score(allMisses, repairEdit) {
  const rows = new Map(
    [...KINDS.map(([kind]) => kind), "all"].map((kind) => [kind, { misses: 0, right: 0, wrong: [] }]),
  );
  for (const { kind, text, oldText, newText, result, wasMade, wasShown } of allMisses) {
    const outcome = repairEdit({ text, oldText, newText, replaceAll: false, wasShown });
    const isRepaired = outcome.status === "repaired";
    const isRight = isRepaired && text.split(outcome.oldText).join(outcome.newText) === result;
    const isWrong = isRepaired ? !isRight : !wasMade && /applied already/.test(outcome.message?.split("\n")[0] ?? "");
    for (const row of [rows.get(kind), rows.get("all")]) {
      row.misses++;
      if (isRight) row.right++;
      if (isWrong) row.wrong.push({ kind, oldText, newText, outcome });
    }
  }
  return rows;
}
