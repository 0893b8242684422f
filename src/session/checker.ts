// Asks the engine about a call, with the schemas, tables and model that belong to its turn.

import { checkCall } from "../engine/check-call.ts";
import type { ReplyOutcome } from "../engine/check-reply.ts";
import { namesKnownFamily } from "../engine/families/index.ts";
import { pointerKeys } from "../engine/json/tree.ts";
import { asksForDryRun } from "../engine/names.ts";
import { abridgedNote } from "../engine/notes/calls.ts";
import { ruleNamed } from "../engine/rules/index.ts";
import { ANYTHING, type ToolRegistry, type Validators } from "../engine/tools.ts";
import {
  type Call,
  isFault,
  type JsonSchema,
  type Outcome,
  type Problem,
  type Repair,
  safeRepairs,
} from "../engine/types.ts";
import { registryFor, routeOf } from "../state/config/profiles.ts";
import type { FoundSchema } from "../state/schemas/lookup.ts";
import type { CallReport, ModelSource } from "../state/telemetry/recorder.ts";
import type { CallDecision, ReplyDecision } from "./decision.ts";
import { rulesOf } from "./modes.ts";
import type { OfferedTool, Ports, Turn } from "./turn.ts";

/** A call with its outcome, and the schema that it was checked against. */
export interface CheckedCall extends CallReport {
  /** Kept only if the outcome has a note. */
  validators?: Validators | undefined;
  /** The call is faulty only by a cached or bundled schema, which may be out of date. */
  restsOnUnconfirmedSchema?: boolean;
}

export interface CheckedDecision extends CallDecision {
  /** What the decision is based on. */
  checked: CheckedCall;
}

export interface CheckedReplyDecision extends ReplyDecision {
  calls: CheckedDecision[];
  outcome: ReplyOutcome;
}

/** A turn's tools and model, once the host's logs and the schema folders have been read. */
export interface ResolvedTools {
  registry: ToolRegistry;
  source: ModelSource;
  schemaOf(tool: string): FoundSchema | undefined;
  /** Whether the host's logs were read to their end. */
  isCurrent: boolean;
}

export async function resolveTools(turn: Turn, ports: Ports, called?: string): Promise<ResolvedTools> {
  const { host, validatorsFor } = ports;
  const { origin, tools } = turn;
  const catalog = await tools.lookUp?.(called);
  const runnable = tools.offered && [...tools.offered, ...(tools.unlisted ?? [])];
  const toolNamed = (tool: string): OfferedTool | undefined => runnable?.find(({ name }) => name === tool);
  const findSchema = (tool: string): FoundSchema | undefined => {
    const given = (toolNamed(tool)?.schema as JsonSchema | undefined) ?? tools.schema;
    if (given === undefined) return catalog?.find(tool);
    return { schema: host?.ownSchema?.(tool, given) ?? given, origin: "caller" };
  };
  const schemas = new Map<string, FoundSchema | undefined>();
  const schemaOf = (tool: string): FoundSchema | undefined => {
    if (!schemas.has(tool)) schemas.set(tool, findSchema(tool));
    return schemas.get(tool);
  };

  const model = origin.model ?? catalog?.model ?? origin.servedModel;
  const provider = origin.provider ?? catalog?.provider;
  const requested = routeOf(provider, model);
  const route = origin.servedModel && !namesKnownFamily(requested) ? `${requested}/${origin.servedModel}` : requested;

  let offered = runnable?.map(({ name }) => name);
  // Claude Code lists the main agent's tools, and a subagent's log may name more.
  if (offered && !offered.includes(called ?? ""))
    offered = [...new Set([...offered, ...(catalog?.loggedNames() ?? [])])];
  const registry = registryFor(turn.settings, route, host?.builtIns ?? {}, {
    offered,
    known: catalog?.namesToSuggest,
    servers: tools.servers,
    isFreeForm: (tool) => toolNamed(tool)?.freeForm === true,
    validatorsOf(tool) {
      const found = schemaOf(tool);
      return tools.isValidated ? ANYTHING : found && validatorsFor(found.schema);
    },
  });
  const source = { model, provider: origin.servedBy ?? provider };
  return { registry, source, schemaOf, isCurrent: catalog?.isCurrent ?? true };
}

/** For a call whose arguments the host has not passed on whole. */
function outcomeWithoutArguments({ tool, lacks }: Call): Outcome {
  if (lacks === "withheld") return { status: "unchecked", arguments: "", repairs: [] };
  const note = abridgedNote(tool);
  return { status: "rejected", arguments: "", repairs: [], problems: [{ kind: "syntax", path: "" }], note };
}

function checkWith({ registry, source, schemaOf }: ResolvedTools, call: Call, alwaysFindsCutOff: boolean): CheckedCall {
  if (call.lacks) return { ...source, call, outcome: outcomeWithoutArguments(call) };
  const withoutSchema = (): Outcome => checkCall(call, { ...registry, validatorsOf: () => ANYTHING });
  let outcome = checkCall(call, registry);
  // A call past a size limit has a reason and no note. It is not read a second time.
  const wasRead = outcome.reason === undefined || outcome.note !== undefined;
  if (alwaysFindsCutOff && outcome.status === "unchecked" && wasRead) {
    const bare = withoutSchema();
    if (bare.problems?.some(({ kind }) => kind === "cut-off")) outcome = bare;
  }
  const tool = outcome.tool ?? call.tool;
  const checked = { ...source, call, outcome, found: schemaOf(tool) };
  if (outcome.note === undefined) return checked;
  const restsOnUnconfirmedSchema =
    isFault(outcome.status) && checked.found?.isUnconfirmed === true && withoutSchema().status === "valid";
  return { ...checked, validators: registry.validatorsOf(tool), restsOnUnconfirmedSchema };
}

/**
 * Checks a call against its tool's schema. A call that has no schema is `unchecked`; with `alwaysFindsCutOff` it is
 * still rejected if it is cut off, since that takes no schema to see.
 */
export async function check(
  call: Call,
  turn: Turn,
  ports: Ports,
  alwaysFindsCutOff = rulesOf(turn.settings).assists || turn.delivery.canBlock(),
): Promise<CheckedCall> {
  const tools = await resolveTools(turn, ports, call.tool);
  let checked = checkWith(tools, call, alwaysFindsCutOff);
  // The rest of the log may hold a newer schema, so it is read before a call is called anything but valid.
  if (!tools.isCurrent && !call.lacks && checked.outcome.status !== "valid")
    checked = checkWith(await resolveTools(turn, ports), call, alwaysFindsCutOff);
  if (turn.settings.debug) ports.recorder?.debug(checked);
  return checked;
}

/** The problem that stays in a call when this repair cannot be applied. */
function asProblem({ rule, path }: Repair): Problem {
  const { problem: kind } = ruleNamed(rule);
  const hidesDryRun = kind === "unknown" && asksForDryRun(pointerKeys(path).at(-1) ?? "");
  return { kind, path, ...(hidesDryRun && { dryRun: true }) };
}

/** The faults that the call still has when it runs. */
export function problemsLeft(outcome: Outcome, isRepairApplied: boolean): Problem[] {
  const unapplied = isRepairApplied ? [] : (safeRepairs(outcome)?.repairs ?? []);
  return [...(outcome.problems ?? []), ...(outcome.warnings ?? []), ...unapplied.map(asProblem)];
}
