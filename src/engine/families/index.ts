import { cohere } from "./cohere.ts";
import { deepseek } from "./deepseek.ts";
import { type Family, type FamilyName, type ReasoningTags, randomId } from "./family.ts";
import { functionGemma, gemma } from "./gemma.ts";
import { glm } from "./glm.ts";
import { harmony } from "./harmony.ts";
import { hunyuan } from "./hunyuan.ts";
import { inkling } from "./inkling.ts";
import { kimi } from "./kimi.ts";
import { lfm } from "./lfm.ts";
import { llama } from "./llama.ts";
import { mimo } from "./mimo.ts";
import { minimax } from "./minimax.ts";
import { mistral } from "./mistral.ts";
import { muse } from "./muse.ts";
import { qwen } from "./qwen.ts";
import { qwen4 } from "./qwen4.ts";
import { step3 } from "./step3.ts";

/**
 * Grammars are tried in this order. Qwen comes after GLM, Hunyuan and Llama, because its looser XML would also match
 * the start of their calls. For the same reason Harmony comes after Muse.
 */
export const FAMILIES: readonly Family[] = [
  glm,
  hunyuan,
  deepseek,
  kimi,
  minimax,
  muse,
  harmony,
  gemma,
  functionGemma,
  mistral,
  llama,
  qwen,
  qwen4,
  mimo,
  lfm,
  cohere,
  step3,
  inkling,
];

export const FAMILY_NAMES: readonly FamilyName[] = FAMILIES.map(({ name }) => name);

/** The tags around reasoning: those of the templates, and the spellings that models of any family make up. */
export const REASONING_TAGS: readonly ReasoningTags[] = [
  ...FAMILIES.flatMap(({ reasoningTags }) => reasoningTags ?? []),
  { open: "<(?:thinking|thought|seed:think)>", close: "</(?:thinking|thought|seed:think)>", needsOpener: true },
];

export function familiesNamed(names: readonly FamilyName[]): Family[] {
  return FAMILIES.filter(({ name }) => names.includes(name));
}

/** This runs in every hook, so `lookalikes` is compiled only for a name that may match. */
function isNamed({ models, lookalikes }: Family, model: string): boolean {
  const holdsPart = (text: string): boolean => models.some((part) => text.includes(part));
  return holdsPart(model) && (!lookalikes || holdsPart(model.replace(new RegExp(lookalikes, "g"), " ")));
}

/** `glmModels` is the setting `grammarLeakModels`: parts of the names of GLM's own models. */
export function familiesOf(model: string | undefined, glmModels: readonly string[] = [glm.name]): Family[] {
  const lowered = model?.toLowerCase() ?? "";
  const isGlm = glmModels.some((part) => lowered.includes(part.toLowerCase()));
  return FAMILIES.filter((family) => (family === glm && isGlm) || isNamed(family, lowered));
}

/** Whether a model's name shows its family. */
export function namesKnownFamily(model: string | undefined): boolean {
  return familiesOf(model).length > 0;
}

/** A new call id that the model's provider accepts. `index` is the call's number in the conversation. */
export function freshCallId(model: string | undefined, tool: string, index: number): string {
  const particular = familiesOf(model).find(({ callId }) => callId);
  return particular?.callId?.(tool, index) ?? `call${randomId(20)}`;
}
