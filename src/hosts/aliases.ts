import type { FieldAliases } from "../engine/types.ts";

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
  ["pattern", "regex", "glob_pattern"],
  ["notebook_path", "notebookPath"],
  ["url", "uri"],
  ["todos", "todo_list"],
  ["subagent_type", "subagentType"],
];

/** The aliases of a built-in tool with these fields. */
export function aliasesOf(...fields: string[]): FieldAliases {
  return Object.fromEntries(
    fields.map((field) => [
      field,
      SAME_FIELD.find((names) => names.includes(field))?.filter((name) => name !== field) ?? [],
    ]),
  );
}
