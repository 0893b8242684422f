import type { Command } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import { printableJson, printableLines, printLine } from "../src/util/terminal.ts";
import { hostArgument } from "./install.ts";
import { withExamples } from "./usage.ts";

async function doctor(host: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const chosen = HOSTS.filter(({ name }) => host === undefined || name === host);
  const hosts = await Promise.all(
    chosen.flatMap(
      ({ wiring, bundledSchemas }) => wiring?.().then((loaded) => ({ wiring: loaded, bundledSchemas })) ?? [],
    ),
  );
  const report = await (await import("../src/install/doctor.ts")).runDoctor(hosts, host !== undefined);
  const lines = report.checks.flatMap(({ status, host: checked, name, detail, remedy }) => [
    `${(status === "fail" ? "FAIL" : status).padEnd(5)} ${checked ? `${checked} ` : ""}${name}: ${detail}`,
    ...(remedy ? [`      ${remedy}`] : []),
  ]);
  await printLine(json ? printableJson(report) : printableLines(lines.join("\n")));
  if (!report.ok) process.exitCode = 1;
}

export function addDoctorCommand(program: Command): void {
  const command = program
    .command("doctor")
    .description("try the wiring on a known fault, and say how to mend what is wrong")
    .addArgument(hostArgument("[host]"))
    .option("--json", "print the report as JSON")
    .action(doctor);
  withExamples(command, ["tool-repair doctor", "tool-repair doctor dsh --json"]);
}
