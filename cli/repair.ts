import { RepairServer } from "../src/entries/jsonl/server.ts";
import { HOSTS } from "../src/hosts/index.ts";
import { requireFolder } from "../src/state/schemas/directory.ts";
import { lineBatches } from "../src/util/lines.ts";
import { printLine } from "../src/util/terminal.ts";

export interface RepairOptions {
  file?: string | undefined;
  config?: string;
  schemas?: string;
}

export async function repair(options: RepairOptions): Promise<void> {
  const server = new RepairServer(HOSTS, options);
  requireFolder(options.schemas);
  const source = options.file === undefined || options.file === "-" ? Bun.stdin : Bun.file(options.file);
  let number = 0;
  for await (const lines of lineBatches(source.stream())) {
    const answers: string[] = [];
    for (const line of lines) {
      number++;
      if (typeof line !== "string" || line.trim() !== "")
        answers.push(JSON.stringify(await server.answer(line, number)));
    }
    if (answers.length > 0) await printLine(answers.join("\n"));
  }
}
