import type { Command } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import { printableJson, printableLines, printLine } from "../src/util/terminal.ts";
import { hostArgument } from "./install.ts";
import { withExamples } from "./usage.ts";

async function doctor(host: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const WIRINGS = await Promise.all(HOSTS.flatMap((each) => each.wiring?.() ?? []));
  const wirings = WIRINGS.filter((wiring) => host === undefined || wiring.host === host);
  const report = await (await import("../src/install/doctor.ts")).runDoctor(wirings, host !== undefined);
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
