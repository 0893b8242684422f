import { expect, test } from "vitest";
import { appendItem, parseYaml, removeItem } from "../../src/install/yaml-settings.ts";

const ENABLED = ["plugins", "enabled"];
const HEAD = "id: 1234567890123456789 # mine\numask:   0022\n";
const TAIL = "# mine too\nafter: 'x'\n";

const SHAPES = [
  ["plugins:\n", "plugins:\n  enabled:\n    - ours\n"],
  ["plugins: # none\n  # yet\n", "plugins: # none\n  enabled:\n    - ours\n  # yet\n"],
  ["plugins: null # none\n", "plugins: # none\n  enabled:\n    - ours\n"],
  ["plugins: ~\n", "plugins:\n  enabled:\n    - ours\n"],
  ['"plugins": {}\n', '"plugins": {enabled: [ours]}\n'],
  ["plugins: {disabled: [a],}\n", "plugins: {disabled: [a], enabled: [ours],}\n"],
  ["plugins: {enabled: null, a: 1}\n", "plugins: {enabled: [ours] , a: 1}\n"],
  ["plugins: {enabled}\n", "plugins: {enabled: [ours]}\n"],
  ["plugins:\n    enabled:\n    a: 1\n", "plugins:\n    enabled:\n      - ours\n    a: 1\n"],
  ["plugins:\n  enabled: [] # none\n", "plugins:\n  enabled: [ours] # none\n"],
  ["plugins:\n  enabled: [\n    a, # one\n  ]\n", "plugins:\n  enabled: [\n    a, ours, # one\n  ]\n"],
  ["plugins:\n  enabled:\n  - a # one\n", "plugins:\n  enabled:\n  - a # one\n  - ours\n"],
  ["plugins:\n    disabled: []\n", "plugins:\n    disabled: []\n    enabled:\n      - ours\n"],
];
const SURROUNDINGS = {
  "between other keys": (text) => HEAD + text + TAIL,
  "with CRLF": (text) => (HEAD + text + TAIL).replaceAll("\n", "\r\n"),
  "in document markers": (text) => `%YAML 1.1\n---\n${HEAD}${text}...\n`,
  indented: (text) => (HEAD + text).replace(/^(?=.)/gm, "  "),
};

test.each(Object.keys(SURROUNDINGS).flatMap((name) => SHAPES.map(([before, after]) => [before, name, after])))(
  "%j %s gains the item and nothing else",
  (before, name, after) => {
    const added = appendItem(SURROUNDINGS[name](before), ENABLED, "ours");
    expect(added).toBe(SURROUNDINGS[name](after));
    const others = parseYaml(added).toJS().plugins.enabled.slice(0, -1);
    const removed = removeItem(added, ENABLED, others.length);
    expect(parseYaml(removed).toJS().plugins.enabled).toEqual(others);
    expect(removed.match(/#.*|\d{4,}/g)).toEqual(added.match(/#.*|\d{4,}/g));
  },
);

const OURS = "plugins:\n  enabled:\n    - ours\n";

test.each([
  ["", OURS],
  ["# mine", `# mine\n${OURS}`],
  ["---\n# mine\n...\n", `---\n# mine\n${OURS}...\n`],
  ["null\n", OURS],
  ["{} # mine\n", ` # mine\n${OURS}`],
  ["plugins:", OURS],
  ['{"a": 1}', '{"a": 1, plugins: {enabled: [ours]}}'],
  ["a: |+\n  text\n\n", `a: |+\n  text\n\n${OURS}`],
])("the whole file %j gains the item and nothing else", (before, after) => {
  expect(appendItem(before, ENABLED, "ours")).toBe(after);
});

test.each([
  ["a: &list [b]\nplugins:\n  enabled: *list\n", "edited in place"],
  ["plugins:\n  enabled: &list [b]\nother: *list\n", "edited in place"],
  ["a: &base {enabled: [b]}\nplugins:\n  <<: *base\n", "edited in place"],
  ["plugins:\n  enabled: all\n", '"plugins.enabled" is not a list'],
  ["# mine\rplugins:\r  enabled: [a]\r", "lone CR"],
  ["a: 1\n---\nb: 2\n", "multiple documents"],
])("%j is refused", (text, cause) => {
  expect(() => appendItem(text, ENABLED, "ours")).toThrow(cause);
});
