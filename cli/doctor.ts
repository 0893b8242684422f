import type { Command } from "commander";
import type { Check } from "../src/install/wiring.ts";
import { printableJson, printableLines, printLine } from "../src/util/terminal.ts";
import { checkedHosts, hostsArgument, hostsNamed } from "./choose-hosts.ts";
import { withExamples } from "./usage.ts";

export function checkLines({ status, host, name, detail, remedy }: Check & { host?: string | null }): string[] {
  return [
    `${(status === "fail" ? "FAIL" : status).padEnd(5)} ${host ? `${host} ` : ""}${name}: ${detail}`,
    ...(remedy?.split("\n") ?? []).map((line) => `      ${line}`),
  ];
}

async function doctor(names: string[], { json, live = false }: { json?: boolean; live?: boolean }): Promise<void> {
  const areHostsNamed = names.length > 0;
  const hosts = await (areHostsNamed ? hostsNamed(names) : checkedHosts());
  const report = await (await import("../src/install/doctor/report.ts")).runDoctor(hosts, areHostsNamed, live);
  const lines = report.checks.flatMap(checkLines);
  await printLine(json ? printableJson(report) : printableLines(lines.join("\n")));
  if (!report.ok) process.exitCode = 1;
}

export function addDoctorCommand(program: Command): void {
  const command = program
    .command("doctor")
    .description("try the wiring on a known fault, and say what is wrong and what to do")
    .addArgument(hostsArgument())
    .option("--live", "also start each host, offline and in a throwaway home, and play a fault through it")
    .option("--json", "print the report as JSON")
    .action(doctor);
  withExamples(command, ["tool-repair doctor", "tool-repair doctor --live", "tool-repair doctor dsh --json"]);
}
