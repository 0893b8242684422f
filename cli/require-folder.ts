/** A mistyped `--schemas` would otherwise pass for a folder that has no schema for the tool. */
export async function requireFolder(path: string | undefined): Promise<void> {
  if (path === undefined) return;
  const stats = await Bun.file(path)
    .stat()
    .catch(() => undefined);
  if (!stats?.isDirectory()) throw new Error(`--schemas: ${path} is not a folder`);
}
