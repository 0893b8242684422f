// Reads go through Bun's own APIs, because loading `node:fs` adds a quarter to the hook's start-up.

export function causeOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  if (code === "ENOENT") return "there is no such file";
  return code === "EISDIR" ? "it is a folder" : (code ?? message);
}

/** A file's size, and 0 for what is absent or, like a pipe or a device, might never end. */
export function bytesIn(path: string): number {
  try {
    const { size } = Bun.file(path);
    return Number.isFinite(size) ? size : 0;
  } catch {
    return 0;
  }
}

/** A mapping starts at a multiple of the page size, which is at most this. */
const PAGE_BYTES = 64 * 1024;

/**
 * Part of a file, without the threads that an asynchronous read has to start. Bun cannot map on Windows, nor a file
 * that may not be written, though this mapping never writes; those give `undefined`.
 */
function readMapped(path: string, start = 0, end = bytesIn(path)): Buffer | undefined {
  const offset = start - (start % PAGE_BYTES);
  try {
    if (start >= end) return undefined;
    const mapped = Bun.mmap(path, { shared: false, offset, size: end - offset }).subarray(start - offset);
    return Buffer.from(mapped.buffer, mapped.byteOffset, mapped.length);
  } catch {
    return undefined;
  }
}

export async function readRange(path: string, start: number, end: number): Promise<Buffer | undefined> {
  try {
    if (start >= end) return Buffer.alloc(0);
    // Copied, since touching a mapping after its file has shrunk ends the process.
    const mapped = readMapped(path, start, end);
    return mapped ? Buffer.from(mapped) : Buffer.from(await Bun.file(path).slice(start, end).arrayBuffer());
  } catch {
    return undefined;
  }
}

/** Gives `undefined` when there is no such file, and throws for any other failure. */
export async function readBytes(path: string): Promise<Uint8Array | undefined> {
  try {
    return await Bun.file(path).bytes();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new Error(`cannot read ${path}: ${causeOf(error)}`);
  }
}

/** For state that is replaced whole and can be rebuilt: a file that cannot be read is as good as absent. */
export async function readStateBytes(path: string): Promise<Buffer | undefined> {
  try {
    return readMapped(path) ?? Buffer.from(await Bun.file(path).arrayBuffer());
  } catch {
    return undefined;
  }
}

export async function readState(path: string): Promise<string | undefined> {
  return (await readStateBytes(path))?.toString();
}

/** A short, file-safe name for any text. */
export function fingerprint(content: string | Uint8Array): string {
  return Bun.hash(content).toString(36);
}
