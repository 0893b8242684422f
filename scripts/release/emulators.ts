// The ways to run a release binary on Linux x64, each in a throwaway home with an emptied environment.
import { mkdirSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";

export interface Machine {
  /** The emulator's command, which goes before the binary's path. */
  prefix: string[];
  env: Record<string, string>;
  /** Where the binary finds the user's home, as a path of this system. */
  home: string;
  /** False under qemu-user, which emulates one program but not its child processes. */
  startsPrograms: boolean;
  stop?(): void;
}

export interface Emulator {
  file: string;
  /** The program that has to be on the PATH, and its Debian packages. */
  needs?: [program: string, packages: string];
  start(folder: string): Machine;
}

function linuxMachine(folder: string, prefix: string[]): Machine {
  const home = join(folder, "it's home");
  mkdirSync(home);
  return { prefix, env: { HOME: home, PATH: "/usr/bin:/bin" }, home, startsPrograms: prefix.length === 0 };
}

function wineMachine(folder: string): Machine {
  const env = {
    HOME: folder,
    PATH: process.env.PATH ?? "",
    LANG: "C.UTF-8",
    XDG_RUNTIME_DIR: folder,
    WINEDEBUG: "-all",
    // Wine would offer to download these two.
    WINEDLLOVERRIDES: "mscoree,mshtml=",
  };
  const run = (...command: string[]): unknown => Bun.spawnSync(command, { env, stdio: ["ignore", "ignore", "ignore"] });
  mkdirSync(join(folder, ".wine"));
  // Wine's services would otherwise start with each command, and hold its output open.
  run("wineserver", "--persistent");
  run("wine", "wineboot", "--init");
  const home = join(folder, ".wine/drive_c/users", userInfo().username);
  return { prefix: ["wine"], env, home, startsPrograms: true, stop: () => void run("wineserver", "--kill") };
}

export const EMULATORS: readonly Emulator[] = [
  { file: "tool-repair-linux-x64", start: (folder) => linuxMachine(folder, []) },
  {
    file: "tool-repair-linux-arm64",
    needs: ["qemu-aarch64", "qemu-user libc6-arm64-cross"],
    start: (folder) => linuxMachine(folder, ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
  },
  // Bun needs bcryptprimitives.dll, which the Wine 8 of Debian 12 lacks.
  { file: "tool-repair-windows-x64.exe", needs: ["wine", "wine wine64, of Debian 13 or later"], start: wineMachine },
];
