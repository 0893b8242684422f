import { own } from "../../util/values.ts";
import { declares, requiredNames } from "../schema/subschema.ts";
import { type ObjectRule, type Rename, renameMembers, unrivalled } from "./rule.ts";

export const alias: ObjectRule<"alias"> = {
  name: "alias",
  cause: "came under another name",
  lesson: "use the schema's name for the field",
  problem: "unknown",
  stage: "object",
  apply(node, { path, parts }, { policy, view }) {
    const candidates = Object.entries(policy.aliases)
      .filter(([field]) => declares(parts, field) && !Object.hasOwn(node.value, field))
      .flatMap(([field, names]) =>
        [...new Set(names)]
          .filter((name) => Object.hasOwn(node.value, name) && !declares(parts, name))
          .map((name) => ({ name, field })),
      );
    const fails = ({ name, field }: Rename): boolean =>
      requiredNames(parts, node.value).includes(field) ||
      view.property(parts, name).some((subschema) => subschema.forbidden);
    // Only a host's table knows that its tool ignores the alias. Any other tool may take it as it is.
    const isIgnored = ({ name, field }: Rename): boolean =>
      path === "" && node.value[name] !== "" && !!own(policy.builtIn?.aliases ?? {}, field)?.includes(name);
    const renames = unrivalled(candidates);
    // All or none: an open schema would let the tool run and silently ignore an alias that was left.
    return renames.some((rename) => fails(rename) || isIgnored(rename))
      ? renameMembers("alias", node, path, renames)
      : undefined;
  },
};
