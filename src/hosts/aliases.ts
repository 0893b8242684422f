// Builds the rows of a host's table of built-in tools. Models often use the names of the host that they were trained on,
// so each row gets the other hosts' names for the same tool and its fields.
import type { BuiltIn, BuiltInFileTool, FieldAliases } from "../engine/tools.ts";

// Other hosts' names for the same field. A name whose unit or meaning could differ, such as `timeout` for
// `timeoutMs`, does not belong here.
const FILE_PATH = ["file_path", "filePath", "path", "filepath", "file", "filename", "absolute_path", "target_file"];
const OLD_TEXT = ["old_string", "oldString", "old_str", "old_text", "oldText"];
const NEW_TEXT = ["new_string", "newString", "new_str", "new_text", "newText"];
const SAME_FIELD: readonly (readonly string[])[] = [
  FILE_PATH,
  OLD_TEXT,
  NEW_TEXT,
  ["replace_all", "replaceAll"],
  ["content", "contents", "file_text", "file_content", "fileContent", "text"],
  ["command", "cmd"],
  ["workdir", "cwd", "working_dir", "working_directory", "workingDirectory"],
  ["run_in_background", "is_background", "background"],
  ["pattern", "regex", "glob_pattern", "query"],
  ["include", "glob", "file_glob", "file_pattern"],
  ["skill", "name", "skill_name"],
  ["notebook_path", "notebookPath"],
  ["url", "uri"],
  ["todos", "todo_list"],
  ["subagent_type", "subagentType"],
];

/** The aliases of a built-in tool with these fields. */
function aliasesOf(...fields: string[]): FieldAliases {
  return Object.fromEntries(
    fields.map((field) => [
      field,
      SAME_FIELD.find((names) => names.includes(field))?.filter((name) => name !== field) ?? [],
    ]),
  );
}

/** What hosts call the same tool. A tool that does more or less, such as `apply_patch` for `edit`, does not belong here. */
const SAME_TOOL = {
  read: ["read", "read_file", "view_file"],
  write: ["write", "write_file", "write_to_file"],
  edit: ["edit", "edit_file", "str_replace", "search_replace", "replace"],
  shell: [
    "bash",
    "shell",
    "terminal",
    "run_shell_command",
    "run_terminal_cmd",
    "run_command",
    "exec_command",
    "execute_command",
    "execute_bash",
  ],
  glob: ["glob", "find_files"],
  grep: ["grep", "grep_search", "search_file_content"],
  fetch: ["webfetch", "web_fetch", "fetch_url"],
  search: ["websearch", "web_search", "search_web"],
  todos: ["todowrite", "todo_write", "write_todos"],
  agent: ["task", "agent", "subagent"],
  skill: ["skill", "use_skill", "load_skill"],
  other: [],
} as const;

/** Fields in which other hosts ask the model to explain its call. */
const COMMENTARY = ["explanation", "reason", "reasoning", "rationale", "thought", "description"];

/** How a host's file tool differs from the defaults in `fileTool`. */
export type FileBehaviour = Partial<BuiltInFileTool>;

/** `fields` are the path, and then the content, or the old text, the new text and replace-all. */
export function fileTool(
  action: BuiltInFileTool["action"],
  fields: readonly string[],
  behaviour?: FileBehaviour,
): BuiltInFileTool {
  const [path, text, newText, replaceAll] = fields;
  const texts = action === "edit" ? { oldText: text, newText, replaceAll, evensLineEnds: true } : { content: text };
  return { action, path, ...texts, pathForms: ["relative"], ...behaviour };
}

/** One row of a host's table: what kind of tool it is, the fields that have aliases, and any settings of its own. */
export function builtIn(
  kind: keyof typeof SAME_TOOL,
  fields: readonly string[],
  { behaviour, ...own }: BuiltIn & { behaviour?: FileBehaviour } = {},
): BuiltIn {
  return {
    names: SAME_TOOL[kind],
    commentary: COMMENTARY,
    ...((kind === "read" || kind === "glob" || kind === "grep") && { readsOnly: true }),
    ...((kind === "read" || kind === "write" || kind === "edit") && { files: [fileTool(kind, fields, behaviour)] }),
    ...((kind === "shell" || kind === "agent") && { runsCommands: true }),
    ...own,
    // Every hook run builds the tables of all hosts, and needs the aliases of one tool.
    get aliases() {
      return { ...aliasesOf(...fields), ...own.aliases };
    },
  };
}

const FOLDER = ["dir", "directory", "dir_path", "target_directory", "cwd"];

/** For the tools that search under a `path`, where a name such as `filename` could mean a filter. */
export const GLOB_ALIASES: FieldAliases = { pattern: ["glob", "glob_pattern", "regex", "query"], path: FOLDER };
export const GREP_ALIASES: FieldAliases = { path: [...FOLDER, "file_path", "filePath"] };
