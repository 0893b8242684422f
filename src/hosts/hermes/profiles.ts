// Each Hermes profile is a home of its own, with its own plugins and config.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { tryReadText } from "../../install/user-files.ts";
import { expandHome, userHome } from "../../state/config/environment.ts";

const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;
const DEFAULT_PROFILE = "default";

export function platformHome(platform = process.platform): string {
  if (platform !== "win32") return `${userHome()}/.hermes`;
  return `${process.env.LOCALAPPDATA?.trim() || `${userHome()}\\AppData\\Local`}\\hermes`;
}

/** Hermes's home before any profile is chosen. */
function namedHome(): string {
  const named = process.env.HERMES_HOME?.trim().replace(/\$\{?(\w+)\}?/g, (text, name) => process.env[name] ?? text);
  return expandHome(named) || platformHome();
}

const isProfileFolder = (folder: string): boolean => basename(dirname(folder)) === "profiles";

/** The default profile's home, which holds the other profiles. */
function rootHome(): string {
  const [home, usual] = [resolve(namedHome()), resolve(platformHome())];
  if (home.startsWith(usual + sep)) return usual;
  return isProfileFolder(home) ? dirname(dirname(home)) : home;
}

export function profileHome(profile: string): string {
  const name = profile.trim().toLowerCase();
  if (!PROFILE_NAME.test(name)) throw new Error(`${JSON.stringify(profile)} is not the name of a Hermes profile`);
  return name === DEFAULT_PROFILE ? rootHome() : join(rootHome(), "profiles", name);
}

export const profileAt = (home: string): string => (home === rootHome() ? DEFAULT_PROFILE : basename(home));

/** The home that a plain `hermes` uses. `hermes profile use` chooses it, unless HERMES_HOME names a profile. */
export function activeHome(): string {
  const home = resolve(namedHome());
  const chosen = tryReadText(join(rootHome(), "active_profile"))?.trim().toLowerCase() ?? DEFAULT_PROFILE;
  return isProfileFolder(home) || chosen === DEFAULT_PROFILE || !PROFILE_NAME.test(chosen) ? home : profileHome(chosen);
}

export function allHomes(): string[] {
  const folder = join(rootHome(), "profiles");
  const profiles = existsSync(folder) ? readdirSync(folder).sort() : [];
  return [...new Set([activeHome(), rootHome(), ...profiles.map((name) => join(folder, name))])];
}

/** Hermes refuses to start in a profile that it has not made. */
export function isMissingProfile(home: string): boolean {
  return home !== resolve(namedHome()) && isProfileFolder(home) && !existsSync(home);
}
