// The platforms that a release has a binary for.

export interface Platform {
  /** As in `npm run release -- linux-x64`, and in the names of the release's files. */
  name: string;
  system: "linux" | "darwin" | "windows";
  processor: "x64" | "arm64";
  /** What an executable's name ends in. */
  extension: "" | ".exe";
}

export const PLATFORMS: readonly Platform[] = (["linux", "darwin", "windows"] as const).flatMap((system) =>
  (["x64", "arm64"] as const).map((processor) => ({
    name: `${system}-${processor}`,
    system,
    processor,
    extension: system === "windows" ? ".exe" : "",
  })),
);

export function platformNamed(name: string): Platform {
  const platform = PLATFORMS.find((each) => each.name === name);
  if (platform) return platform;
  throw new Error(`there is no platform "${name}"; choose from ${PLATFORMS.map((each) => each.name).join(", ")}`);
}
