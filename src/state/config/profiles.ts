// Applies the settings to one model. A "route" is its `provider/model`, or the model alone if no provider is known.

import type { FamilyName } from "../../engine/families/family.ts";
import { familiesOf } from "../../engine/families/index.ts";
import type { BuiltIn, BuiltIns, FieldAliases, Policy, ToolRegistry } from "../../engine/tools.ts";
import type { RuleName } from "../../engine/types.ts";
import { own } from "../../util/values.ts";
import type { Profile, Settings } from "./settings.ts";

function profilesFor({ profiles }: Settings, route = ""): Profile[] {
  const lowered = route.toLowerCase();
  return profiles.filter(({ match }) => match.some((part) => lowered.includes(part.toLowerCase())));
}

/** A setting for one `provider/model`. The last profile that gives it overrules the top level. */
export function flagFor(
  settings: Settings,
  route: string | undefined,
  name: "trustTextCalls" | "repairNotes",
): boolean {
  return profilesFor(settings, route).findLast((profile) => name in profile)?.[name] ?? settings[name];
}

/** A profile's `markers`, "none" included, overrule the families that the model's name suggests. */
function familiesFor(settings: Settings, route: string | undefined): FamilyName[] | undefined {
  const chosen = profilesFor(settings, route).flatMap(({ markers }) => markers ?? []);
  if (chosen.length > 0) return chosen.filter((name) => name !== "none");
  const named = familiesOf(route, settings.grammarLeakModels).map(({ name }) => name);
  return named.length > 0 ? named : undefined;
}

/** An alias that the user gives to one field is taken away from the host's other fields. */
function mergeAliases(fromHost: FieldAliases, fromUser: FieldAliases | undefined): FieldAliases {
  if (!fromUser) return fromHost;
  const claimed = Object.values(fromUser).flat();
  const fields = new Set([...Object.keys(fromHost), ...Object.keys(fromUser)]);
  return Object.fromEntries(
    [...fields].map((field) => [
      field,
      [...(own(fromUser, field) ?? []), ...(own(fromHost, field) ?? []).filter((name) => !claimed.includes(name))],
    ]),
  );
}

/** How the settings apply to one tool and one `provider/model`. */
export function policyFor(settings: Settings, tool: string, route = "", builtIn: BuiltIn = {}): Policy {
  const fromUser = profilesFor(settings, route);
  const disabledRules = new Set<RuleName>(
    settings.disabledRules.concat(...fromUser.map((profile) => profile.disabledRules ?? [])),
  );
  if (!settings.repairJsonSyntax) disabledRules.add("json-syntax");
  if (!settings.dropOptionalNulls) disabledRules.add("optional-null");
  if (!settings.parseStringifiedCollections) disabledRules.add("stringified-collection");
  return {
    disabledRules,
    markerFamilies: familiesFor(settings, route) ?? [],
    aliases: mergeAliases(builtIn.aliases ?? {}, own(settings.aliases, tool)),
    repairWithoutSchema: settings.withoutSchema === "repair",
    trustsTextCalls: flagFor(settings, route, "trustTextCalls"),
    builtIn,
  };
}

/** Joins a session's tools with the settings that apply to them for one `provider/model`. */
export function registryFor(
  settings: Settings,
  route: string | undefined,
  builtIns: BuiltIns,
  tools: Pick<ToolRegistry, "offered" | "known" | "servers" | "validatorsOf" | "isFreeForm">,
): ToolRegistry {
  let toolAliases: ToolRegistry["toolAliases"] | undefined;
  return {
    ...tools,
    // Only a wrong name needs these, and a registry is made for every call.
    get toolAliases() {
      const fromHost = Object.entries(builtIns).map(([tool, { names = [] }]) => [tool, names]);
      toolAliases ??= mergeAliases(Object.fromEntries(fromHost), settings.toolAliases);
      return toolAliases;
    },
    families: () => familiesFor(settings, route),
    policyOf: (tool) => policyFor(settings, tool, route, own(builtIns, tool)),
    isIgnored: (tool) => isIgnored(settings, tool),
  };
}

/** A pattern is a name, or a prefix and `*`. */
export function matchesTool(pattern: string, tool: string): boolean {
  return pattern.endsWith("*") ? tool.startsWith(pattern.slice(0, -1)) : tool === pattern;
}

export function isIgnored(settings: Settings, tool: string): boolean {
  return settings.ignoreTools.some((pattern) => matchesTool(pattern, tool));
}

/** Whether the settings let a rule act on this tool's calls from this `provider/model`. */
export function mayApply(rule: RuleName, tool: string, route: string | undefined, settings: Settings): boolean {
  return !isIgnored(settings, tool) && !policyFor(settings, tool, route).disabledRules.has(rule);
}

export function routeOf(provider: string | undefined, model: string | undefined): string | undefined {
  return provider && model ? `${provider}/${model}` : model;
}
