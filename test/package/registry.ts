// An npm registry on loopback. It has the release's packages, and their dependencies as the checkout has them.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { listFiles, ROOT } from "../support/sandbox.ts";

export function manifestIn(tarball) {
  return JSON.parse(execFileSync("tar", ["-xzOf", tarball, "--occurrence", "package/package.json"]).toString());
}

async function packageFromTarball(tarball) {
  return { manifest: manifestIn(tarball), bytes: await Bun.file(tarball).bytes() };
}

async function packageFromCheckout(name) {
  const folder = join(ROOT, "node_modules", name);
  if (!existsSync(folder)) return undefined;
  const files = {};
  for (const path of listFiles(folder)) {
    const file = Bun.file(join(folder, path));
    if (await file.exists()) files[`package/${path}`] = await file.bytes();
  }
  const manifest = await Bun.file(join(folder, "package.json")).json();
  return { manifest, bytes: await new Bun.Archive(files, { compress: "gzip", level: 1 }).bytes() };
}

/** `downloads` lists the name of each package whose tarball was fetched. */
export async function startRegistry(tarballs) {
  const packages = new Map();
  for (const each of await Promise.all(tarballs.map(packageFromTarball))) packages.set(each.manifest.name, each);
  const downloads = [];

  async function answer(request) {
    const { origin, pathname } = new URL(request.url);
    const [name, tarballName] = decodeURIComponent(pathname.slice(1)).split("/-/");
    if (!packages.has(name)) packages.set(name, packageFromCheckout(name));
    const found = await packages.get(name);
    if (!found) return Response.json({ error: "Not found" }, { status: 404 });
    const { manifest, bytes } = found;
    if (tarballName) {
      downloads.push(name);
      return new Response(bytes);
    }
    found.integrity ??= `sha512-${Bun.CryptoHasher.hash("sha512", bytes, "base64")}`;
    const dist = { tarball: `${origin}/${name}/-/${name}-${manifest.version}.tgz`, integrity: found.integrity };
    const versions = { [manifest.version]: { ...manifest, dist } };
    return Response.json({ name, "dist-tags": { latest: manifest.version }, versions });
  }

  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: answer });
  return { url: server.url.href, downloads, stop: () => server.stop(true) };
}
