// Hands the engine a call, with the schemas, tables and model that belong to its turn.

import { checkCall } from "../engine/check-call.ts";
import { namesKnownFamily } from "../engine/families/index.ts";
import { didNotRun, RETRY, UNNAMED } from "../engine/fates.ts";
import { ANYTHING, type Validators } from "../engine/schema/validators.ts";
import { bareName } from "../engine/tool-names.ts";
import type { Toolbox } from "../engine/toolbox.ts";
import type { Call } from "../engine/types.ts";
import { isFault, type JsonSchema, type Outcome } from "../engine/types.ts";
import { routeOf, toolboxFor } from "../state/config/profiles.ts";
import type { FoundSchema, SchemaLookup } from "../state/schemas/lookup.ts";
import { canonicalText, tryParse, unlessThrown } from "../util/values.ts";
import type { HostTools, OfferedTool, Turn } from "./turn.ts";

export interface SchemaPorts {
  /** Without a host there are no built-in tables. */
  host?: HostTools | undefined;
  validatorsFor(schema: JsonSchema): Validators;
  /** Without it, the only schemas are those that come with a turn. */
  lookup?: Pick<SchemaLookup, "read"> | undefined;
}

/** Where a reply came from, as it is recorded. */
export interface Origin {
  model?: string | undefined;
  provider?: string | undefined;
}

/** A call with its outcome, and what that rests on. */
export interface CheckedCall extends Origin {
  call: Call;
  outcome: Outcome;
  found?: FoundSchema | undefined;
  validators?: Validators | undefined;
  /** The outcome stands or falls with a schema that no session log confirmed. */
  restsOnUnconfirmedSchema?: boolean;
}

export interface TurnTools {
  toolbox: Toolbox;
  origin: Origin;
  schemaOf(tool: string): FoundSchema | undefined;
  isCurrent: boolean;
}

/** For a call whose arguments the host has not passed on whole. */
function outcomeUnseen({ tool, lacks }: Call): Outcome {
  if (lacks === "withheld") return { status: "unchecked", arguments: "", repairs: [] };
  const message = `${didNotRun(bareName(tool).name || UNNAMED)} Its arguments are not valid JSON.\n${RETRY["cut-off"]}`;
  return { status: "rejected", arguments: "", repairs: [], problems: [{ kind: "syntax", path: "" }], message };
}

/** Numbers that parsing would round, so that two of them could become one. */
const LONG_NUMBER = /\d[\d.]{15,}|\d[eE][+-]?\d{3,}/g;

/** The same text for a call and its repeat, whatever the order of keys or the spacing. */
export function identityOf({ tool, arguments: text }: Call): string {
  const value = tryParse(text);
  const canonical = value === undefined ? undefined : unlessThrown(() => canonicalText(value));
  return `${tool}\n${canonical === undefined ? text : `${canonical} ${text.match(LONG_NUMBER)}`}`;
}

export function safeRepairs(outcome: Outcome): Pick<Outcome, "arguments" | "repairs"> | undefined {
  return outcome.status === "repaired" ? outcome : outcome.partial;
}

export async function toolsOf(turn: Turn, ports: SchemaPorts, called?: string): Promise<TurnTools> {
  const { host, lookup, validatorsFor } = ports;
  const known = await lookup?.read(turn.logPaths ?? [], called);
  const tools = turn.tools && [...turn.tools, ...(turn.unlistedTools ?? [])];
  const toolNamed = (tool: string): OfferedTool | undefined => tools?.find(({ name }) => name === tool);
  const lookUp = (tool: string): FoundSchema | undefined => {
    const sent = (toolNamed(tool)?.schema as JsonSchema | undefined) ?? turn.schema;
    if (sent === undefined) return known?.find(tool, turn.loggedSchema?.(tool));
    return { schema: host?.ownSchema?.(tool, sent) ?? sent, origin: "caller" };
  };
  const looked = new Map<string, FoundSchema | undefined>();
  const schemaOf = (tool: string): FoundSchema | undefined => {
    if (!looked.has(tool)) looked.set(tool, lookUp(tool));
    return looked.get(tool);
  };
  const model = turn.model ?? known?.model ?? turn.modelIfUnlogged ?? turn.servedModel;
  const provider = turn.provider ?? known?.provider;
  // Claude Code lists the main agent's tools, and a subagent's log may name more.
  const listed = tools?.map(({ name }) => name);
  const loggedNames = (): string[] => known?.loggedNames() ?? [];
  const asked = routeOf(provider, model);
  const route = turn.servedModel && !namesKnownFamily(asked) ? `${asked}/${turn.servedModel}` : asked;
  const toolbox = toolboxFor(turn.settings, route, host?.builtIns ?? {}, {
    offered: listed && (listed.includes(called ?? "") ? listed : [...new Set([...listed, ...loggedNames()])]),
    known: turn.knownTools === "logged" ? loggedNames() : turn.knownTools,
    servers: turn.servers,
    isFreeForm: (tool) => toolNamed(tool)?.freeForm === true,
    validatorsOf(tool) {
      const found = schemaOf(tool);
      return turn.skipSchema ? ANYTHING : found && validatorsFor(found.schema);
    },
  });
  const origin = { model, provider: turn.servedBy ?? provider };
  return { toolbox, origin, schemaOf, isCurrent: known?.isCurrent ?? true };
}

function checkWith({ toolbox, origin, schemaOf }: TurnTools, call: Call, turn: Turn): CheckedCall {
  if (call.lacks) return { ...origin, call, outcome: outcomeUnseen(call) };
  const withoutSchema = (): Outcome => checkCall(call, { ...toolbox, validatorsOf: () => ANYTHING });
  let outcome = checkCall(call, toolbox);
  // A cut-off call needs no schema to be seen. A hook in the other modes only reports what has none.
  const stopsCutOff = turn.settings.mode === "assist" || (turn.stage === undefined && turn.abilities.canBlock);
  // A call past a limit has a reason and no message, and is not read again.
  const wasRead = outcome.reason === undefined || outcome.message !== undefined;
  if (stopsCutOff && outcome.status === "unchecked" && wasRead) {
    const bare = withoutSchema();
    if (bare.problems?.some(({ kind }) => kind === "cut-off")) outcome = bare;
  }
  const tool = outcome.tool ?? call.tool;
  const checked = { ...origin, call, outcome, found: schemaOf(tool) };
  if (outcome.message === undefined) return checked;
  const restsOnUnconfirmedSchema =
    isFault(outcome.status) && checked.found?.isUnconfirmed === true && withoutSchema().status === "valid";
  return { ...checked, validators: toolbox.validatorsOf(tool), restsOnUnconfirmedSchema };
}

export async function check(call: Call, turn: Turn, ports: SchemaPorts): Promise<CheckedCall> {
  const tools = await toolsOf(turn, ports, call.tool);
  const checked = checkWith(tools, call, turn);
  // Anything short of a pass has to rest on the very latest that the log says.
  const mayChange = !tools.isCurrent && !call.lacks && checked.outcome.status !== "valid";
  return mayChange ? checkWith(await toolsOf(turn, ports), call, turn) : checked;
}
