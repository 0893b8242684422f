// Renames a field that was sent under an alias from the host's table or the user's config, as `path` for `file_path`.
import { own } from "../../util/values.ts";
import { declares, requiredNames } from "../schema/subschema.ts";
import { type ObjectRule, type Rename, renameMembers, unambiguous } from "./rule.ts";

export const alias: ObjectRule = {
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
      requiredNames(parts, node.value).includes(field) || view.forbids(parts, name);
    // Only a host's table can tell us that a tool ignores the alias. Any other tool may accept it as it is.
    const isIgnored = ({ name, field }: Rename): boolean =>
      path === "" && node.value[name] !== "" && !!own(policy.builtIn?.aliases ?? {}, field)?.includes(name);
    const renames = unambiguous(candidates);
    // Rename all aliases or none. With an open schema, the tool would run and silently ignore one that was left.
    return renames.some((rename) => fails(rename) || isIgnored(rename))
      ? renameMembers("alias", node, path, renames)
      : undefined;
  },
};
