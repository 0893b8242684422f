// Which hosts `install`, `uninstall` and `doctor` act on: those named, those found, or those that the user picks.
import { existsSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import type { Argument } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import type { CheckedHost, InstallOptions, Wiring } from "../src/install/wiring.ts";
import { printLine, tableLines } from "../src/util/terminal.ts";
import { suggesting } from "./shared.ts";

const NAMES = HOSTS.filter(({ wiring }) => wiring).map(({ name }) => name);
const CHOICES = `Allowed choices are ${NAMES.join(", ")}. Any other agent works through \`tool-repair proxy\`.`;

/** The options that only some hosts take. */
const HOST_OPTIONS: readonly [option: keyof InstallOptions, flag: string, defaultValue?: string][] = [
  ["scope", "--scope project", "user"],
  ["hooksOnly", "--hooks-only"],
  ["profile", "--profile"],
  ["bridge", "--bridge"],
];

export const hostsArgument = (byDefault: string): Argument =>
  suggesting("[hosts...]", `the agents; with none, ${byDefault}`, NAMES);

export function checkedHosts(): Promise<CheckedHost[]> {
  return Promise.all(
    HOSTS.map(async (host): Promise<CheckedHost> => {
      const wiring = await host.wiring?.();
      const program = wiring?.program ?? (await host.program?.());
      return { name: host.name, wiring, program, bundledSchemas: host.bundledSchemas };
    }),
  );
}

export async function allWirings(): Promise<Wiring[]> {
  return (await checkedHosts()).flatMap(({ wiring }) => wiring ?? []);
}

export async function hostsNamed(names: readonly string[]): Promise<CheckedHost[]> {
  const hosts = await checkedHosts();
  const named = names.map((name) => {
    const found = hosts.find((host) => name === host.name || name === host.program?.name);
    if (found) return found;
    throw new Error(`${JSON.stringify(name)} is not a host. ${CHOICES}`);
  });
  return [...new Set(named)];
}

function wiringOf({ name, wiring }: CheckedHost): Wiring {
  if (!wiring) throw new Error(`${name} needs no install: run it through the proxy. See \`tool-repair proxy --help\`.`);
  return wiring;
}

function unsupportedFlags(wiring: Wiring, options: InstallOptions): string[] {
  return HOST_OPTIONS.filter(
    ([option, , defaultValue]) => options[option] !== defaultValue && !wiring.options.includes(option),
  ).map(([, flag]) => flag);
}

/** The host's program on the PATH, or else its folder, if either exists. */
export function findHost(wiring: Wiring): string | undefined {
  const folder = wiring.folderFor({ scope: "user" });
  return Bun.which(wiring.program.name) ?? (existsSync(folder) ? folder : undefined);
}

async function ask(found: readonly Wiring[], question: string): Promise<Wiring[]> {
  const lines = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new Promise<string>((resolve) => lines.on("close", () => resolve("none")));
  try {
    for (;;) {
      const answer = await Promise.race([lines.question(`${question} [all, none, or numbers or names] `), closed]);
      const words = answer.toLowerCase().match(/[^\s,]+/g) ?? [];
      if (/^(?:a|all|y|yes)$/.test(words.join(" "))) return [...found];
      if (/^(?:n|no|none|q)$/.test(words.join(" "))) return [];
      const chosen = words.map((word) =>
        found.find(({ host, program }, index) => [host, program.name, String(index + 1)].includes(word)),
      );
      if (words.length > 0 && !chosen.includes(undefined)) return [...new Set(chosen as Wiring[])];
    }
  } finally {
    lines.close();
  }
}

interface HostSearch {
  command: "install" | "uninstall";
  /** Where the host was found. A host that is not found is not offered. */
  locate(wiring: Wiring): string | undefined;
  noneFound: string;
}

/** The hosts that were named. With none, all that are found, or those of them that the person at the terminal picks. */
export async function chooseHosts(
  names: readonly string[],
  options: InstallOptions & { all?: boolean },
  { command, locate, noneFound }: HostSearch,
): Promise<Wiring[]> {
  if (names.length > 0) {
    if (options.all) throw new Error("give hosts or --all, not both");
    const named = (await hostsNamed(names)).map(wiringOf);
    for (const wiring of named) {
      const [flag] = unsupportedFlags(wiring, options);
      if (flag) throw new Error(`${flag} does not apply to ${wiring.host}`);
    }
    return named;
  }
  const found = (await allWirings()).filter(
    (wiring) => unsupportedFlags(wiring, options).length === 0 && locate(wiring),
  );
  if (found.length === 0) throw new Error(`${noneFound}. ${CHOICES}`);
  if (options.all) return found;
  const rows = found.map((wiring, index) => [`  ${index + 1}`, wiring.host, locate(wiring) ?? ""]);
  await printLine(["Found:", ...tableLines(rows)].join("\n"));
  if (process.stdin.isTTY && process.stdout.isTTY) return ask(found, `Which to ${command}?`);
  const hosts = found.map(({ host }) => host).join(" ");
  throw new Error(
    `there is no terminal to ask on: give --all, or name hosts, as in \`tool-repair ${command} ${hosts}\``,
  );
}
