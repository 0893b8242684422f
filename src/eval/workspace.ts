// The tools of the tasks, and the files that they work on. All of it is in memory.

import { posix } from "node:path";
import { Ajv } from "ajv";
import type { CallWithId } from "../engine/types.ts";
import type { HostTools } from "../session/turn.ts";
import type { Files } from "../state/files.ts";
import { own, tryParse } from "../util/values.ts";
import type { ChatTool } from "./model-server.ts";

export const ROOT = "/project";

/** A failure that the model is told of, in the plain words of an ordinary host. */
class ToolError extends Error {}

interface Tool {
  description: string;
  parameters: object;
  /** `input` has passed `parameters`. */
  run(input: never, workspace: Workspace): string;
}

const text = { type: "string" };
const texts = { type: "array", items: text };

function fields(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}

const TOOLS: Readonly<Record<string, Tool>> = {
  read_file: {
    description: "Read a file, or only its first `limit` lines.",
    parameters: fields({ path: text }, { limit: { type: "integer", minimum: 1 } }),
    run: ({ path, limit }: { path: string; limit?: number }, workspace) =>
      workspace.read(path).split("\n").slice(0, limit).join("\n"),
  },
  write_file: {
    description: "Create a file, or replace all of its content.",
    parameters: fields({ path: text, content: text }),
    run: ({ path, content }: { path: string; content: string }, workspace) => workspace.write(path, content),
  },
  edit_file: {
    description: "Replace one exact piece of text in a file.",
    parameters: fields({ path: text, old_text: text, new_text: text }),
    run(input: { path: string; old_text: string; new_text: string }, workspace): string {
      const pieces = workspace.read(input.path).split(input.old_text);
      if (input.old_text === "") throw new ToolError("old_text is empty.");
      if (pieces.length === 1) throw new ToolError(`old_text was not found in ${input.path}.`);
      if (pieces.length > 2) throw new ToolError(`old_text is in ${input.path} ${pieces.length - 1} times.`);
      return workspace.write(input.path, pieces.join(input.new_text));
    },
  },
  list_files: {
    description: "List the files in a folder.",
    parameters: fields({ folder: text }),
    run: ({ folder }: { folder: string }, workspace) => workspace.pathsUnder(folder).join("\n") || "No files.",
  },
  delete_files: {
    description: "Delete files.",
    parameters: fields({ paths: texts }),
    run({ paths }: { paths: string[] }, workspace): string {
      for (const path of paths) workspace.read(path);
      for (const path of paths) workspace.files.delete(relative(path));
      return `Deleted ${paths.join(", ")}.`;
    },
  },
  add_event: {
    description: "Add an event to the calendar.",
    parameters: fields(
      { title: text, when: fields({ date: { ...text, description: "YYYY-MM-DD" }, hour: { type: "integer" } }) },
      { guests: texts },
    ),
    run(event: { title: string; when: { date: string; hour: number }; guests?: string[] }, workspace): string {
      const { title, when, guests = [] } = event;
      const line = `${when.date} ${when.hour}h ${title.toLowerCase()} [${guests.toSorted().join(", ")}]\n`;
      workspace.write(CALENDAR, (workspace.files.get(CALENDAR) ?? "") + line);
      return `Added the event "${title}".`;
    },
  },
};

export const CALENDAR = "calendar.txt";

export const CHAT_TOOLS: readonly ChatTool[] = Object.entries(TOOLS).map(([name, { description, parameters }]) => ({
  type: "function",
  function: { name, description, parameters },
}));

const pathForms = ["relative"] as const;

/** What tool-repair knows of these tools, which is what it knows of any supported agent's. */
export const EVAL_HOST: HostTools = {
  name: "eval",
  catalog: "eval",
  builtIns: {
    read_file: { readsOnly: true, files: [{ action: "read", pathForms }] },
    list_files: { readsOnly: true },
    write_file: { files: [{ action: "write", pathForms }] },
    edit_file: { files: [{ action: "edit", pathForms, oldText: "old_text", newText: "new_text" }] },
  },
};

const ajv = new Ajv({ allErrors: true });
const absolute = (path: string): string => posix.resolve(ROOT, path);
const relative = (path: string): string => posix.relative(ROOT, absolute(path));

export class Workspace {
  /** Each file's text, by its path from the root. */
  readonly files: Map<string, string>;

  constructor(files: Readonly<Record<string, string>> = {}) {
    this.files = new Map(Object.entries(files));
  }

  /** Gives the call's result, which is an error message if the call is faulty. */
  run(call: CallWithId): string {
    const [tool, input] = [own(TOOLS, call.tool), tryParse(call.arguments || "{}")];
    if (!tool) return `Error: there is no tool "${call.tool}". The tools are ${Object.keys(TOOLS).join(", ")}.`;
    if (input === undefined) return "Error: the arguments are not valid JSON.";
    if (!ajv.validate(tool.parameters, input)) return `Error: ${ajv.errorsText(ajv.errors, { dataVar: "arguments" })}.`;
    try {
      return tool.run(input as never, this);
    } catch (error) {
      if (error instanceof ToolError) return `Error: ${error.message}`;
      throw error;
    }
  }

  read(path: string): string {
    const content = this.files.get(relative(path));
    if (content === undefined) throw new ToolError(`there is no file ${path}.`);
    return content;
  }

  write(path: string, content: string): string {
    this.files.set(relative(path), content);
    return `Saved ${path}.`;
  }

  pathsUnder(folder: string): string[] {
    return [...this.files.keys()].filter((path) => absolute(path).startsWith(posix.join(absolute(folder), "/")));
  }

  /** These files as a session sees them, to check edits against. */
  asSessionFiles(): Files {
    return {
      startFolder: ROOT,
      resolve: absolute,
      read: (path) => this.files.get(relative(path)),
      exists: (path) => this.files.has(relative(path)) || this.pathsUnder(path).length > 0,
      list: (folder) =>
        this.pathsUnder(folder).map((path) => posix.relative(folder, absolute(path)).replace(/\/.*/, "")),
    };
  }
}
