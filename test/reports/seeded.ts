// Invented telemetry whose faults cluster in sessions, as real ones do, with or without a known change.

export const FIRST_DAY = Date.parse("2026-03-01T00:00:00Z");
const DAY = 86_400_000;
export const dateOf = (day) => new Date(FIRST_DAY + day * DAY).toISOString().slice(0, 10);

const saved = (rule, tool, path) => ({ status: "repaired", action: "rewritten", rules: [rule], tool, paths: [path] });
const refused = (problem, tool, path) => ({
  status: "rejected",
  action: "blocked",
  problems: [problem],
  tool,
  paths: [path],
});

/** Each kind with its usual share of calls. */
const KINDS = {
  "optional-null": [0.02, saved("optional-null", "read", "/limit")],
  "stringified-collection": [0.01, saved("stringified-collection", "todo_write", "/todos")],
  alias: [0.005, saved("alias", "edit", "/old_string")],
  "leaked-call": [0.003, { ...saved("leaked-call", "bash", ""), leak: true }],
  "(missing)": [0.004, refused("missing", "write", "/content")],
  "(cut-off)": [0.001, refused("cut-off", "write", "")],
};
const TOOLS = ["read", "bash", "edit", "write", "todo_write"];

/**
 * Gives each session as a list of records and events. `spread` is how much sessions differ in each kind's rate, and
 * `bursts` the share of them that are stuck on one kind. `change` is `{model, provider, kind, day, until?, rate}`.
 */
export function* seededSessions(seed, options = {}) {
  const { days = 60, sessionsPerDay = 4, callsPerSession = 50, spread = 0.8, bursts = 0.02, change } = options;
  const { models = ["sample-model-a", "sample-model-b"], providers = ["north", "south"] } = options;
  let state = Bun.hash.xxHash32(`seed ${seed}`);
  const random = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return (state + 0.5) / 2 ** 32;
  };
  /** Log-normal, with a mean of 1. */
  const factor = (sigma) =>
    Math.exp(sigma * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()) - sigma ** 2 / 2);
  const endpoints = models.flatMap((model) => providers.map((provider) => ({ model, provider })));

  for (let number = 0; number < days * sessionsPerDay * endpoints.length; number++) {
    const { model, provider } = endpoints[number % endpoints.length];
    const origin = { v: 1, host: "opencode", session: `session-${seed}-${number}`, model, provider };
    const stuckOn = random() < bursts ? Math.floor(random() * Object.keys(KINDS).length) : -1;
    const kinds = Object.entries(KINDS).map(([kind, [rate, fault]]) => ({ kind, rate, fault, own: factor(spread) }));
    const isChanged = ({ kind }, day) =>
      change?.model === model &&
      change.provider === provider &&
      change.kind === kind &&
      day >= change.day &&
      !(day >= change.until);
    const length = Math.ceil(callsPerSession * factor(0.8));
    // One session in ten is taken up again on the following days.
    const [start, step] = [random() * days * DAY, random() < 0.1 ? (3 * DAY) / length : 20_000];
    const lines = [];
    for (let index = 0; index < length && start + index * step < days * DAY; index++) {
      const age = start + index * step;
      const time = new Date(FIRST_DAY + age).toISOString();
      const { fault } =
        kinds.find(
          (each, at) =>
            random() < (at === stuckOn ? 0.5 : each.own * (isChanged(each, age / DAY) ? change.rate : each.rate)),
        ) ?? {};
      const valid = {
        status: random() < 0.03 ? "unchecked" : "valid",
        action: "passed",
        tool: TOOLS[index % TOOLS.length],
      };
      lines.push({
        ...origin,
        time,
        callId: `call_${index}`,
        stage: "stream",
        rules: [],
        paths: [],
        ...(fault ?? valid),
      });
      const chance = random();
      if (chance < 0.003)
        lines.push(
          { ...origin, time, event: "stall", kind: "colon", action: "nudged" },
          { ...origin, time, event: "after-nudge", hadCall: chance < 0.0024 },
        );
      if (chance > 0.999)
        lines.push({ ...origin, time, event: "loop", tool: "bash", length: 2, repeats: 3, action: "noted" });
    }
    yield lines;
  }
}

/** Options for `seededSessions` under which no change may be found. */
export const SESSION_MIXES = [
  ["independent calls", { spread: 0, bursts: 0 }],
  ["sessions that differ", {}],
  ["sessions that differ widely, and some that are stuck", { spread: 1.5, bursts: 0.05 }],
  ["one session a day", { sessionsPerDay: 1, days: 60 }],
  ["many models and providers", { days: 5, sessionsPerDay: 2, models: [..."abcdefgh"] }],
];

/** Sixty days in which one provider starts to leak one model's calls. */
export const LEAK_CHANGE = { model: "sample-model-a", provider: "south", kind: "leaked-call", day: 41, rate: 0.1 };
export const sixtyDays = () => [...seededSessions(1, { change: LEAK_CHANGE })].flat();

/** Lines for `story`. */
export const LINES = {
  unchecked: { status: "unchecked" },
  leak: KINDS["leaked-call"][1],
  cutOff: KINDS["(cut-off)"][1],
  repaired: (rule, tool = "read", path = "/limit") => saved(rule, tool, path),
  stall: { event: "stall", kind: "colon", action: "nudged" },
};

/**
 * Telemetry whose story is known. On each day from `from` up to `to` there are `sessions` sessions of `calls` calls.
 * `shares(day)` lists `[share, line]` pairs, which are drawn at random; the other calls are valid.
 */
export function story(options) {
  const { model = "m", provider, from = 0, to = 1, sessions = 4, calls = 50, shares = () => [], seed = 1 } = options;
  const lines = [];
  for (let day = from; day < to; day++)
    for (let index = 0; index < sessions * calls; index++) {
      const session = `${model} ${provider} ${day} ${Math.floor(index / calls)}`;
      let draw = Bun.hash.xxHash32(`${session} ${index}`, seed) / 2 ** 32;
      const [, line] =
        shares(day).find(([share]) => {
          draw -= share;
          return draw < 0;
        }) ?? [];
      const origin = {
        v: 1,
        host: "pi",
        session,
        model,
        provider,
        time: new Date(FIRST_DAY + day * DAY + index).toISOString(),
      };
      const valid = {
        callId: null,
        tool: TOOLS[index % TOOLS.length],
        status: "valid",
        action: "passed",
        rules: [],
        paths: [],
      };
      lines.push(line?.event ? { ...origin, ...line } : { ...origin, ...valid, ...line });
    }
  return lines;
}
