import { expandHome, userHome } from "../../config/environment.ts";

export function platformHome(platform = process.platform): string {
  if (platform !== "win32") return `${userHome()}/.hermes`;
  return `${process.env.LOCALAPPDATA?.trim() || `${userHome()}\\AppData\\Local`}\\hermes`;
}

/** Hermes's home before any profile is chosen. */
export function namedHome(): string {
  const named = process.env.HERMES_HOME?.trim().replace(/\$\{?(\w+)\}?/g, (text, name) => process.env[name] ?? text);
  return expandHome(named) || platformHome();
}
