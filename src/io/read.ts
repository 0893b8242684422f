// Reads go through `Bun.file`, because loading `node:fs` adds a quarter to the hook's start-up.

/** Gives `undefined` when there is no such file, and throws for any other failure. */
export async function readBytes(path: string): Promise<Uint8Array | undefined> {
  try {
    return await Bun.file(path).bytes();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new Error(
      `cannot read ${path}: ${code === "EISDIR" ? "it is a folder" : (code ?? (error as Error).message)}`,
    );
  }
}

/** For state that can be rebuilt: a file that cannot be read is as good as absent. */
export async function readState(path: string): Promise<string | undefined> {
  try {
    return await Bun.file(path).text();
  } catch {
    return undefined;
  }
}

/** A short, file-safe name for any text. */
export function fingerprint(content: string | Uint8Array): string {
  return Bun.hash(content).toString(36);
}
