import { recallAnswer } from "../../context/recall/past-answers.ts";
import type { View } from "../../context/view.ts";
import { type Draft, factDraft, type Notice, noticeDraft } from "../../log/entries.ts";
import type { OutputFormat } from "../../log/facts.ts";
import { asRecord, fromJson } from "../../parse/fields.ts";
import { UsageError } from "../../parse/parse.ts";
import type { Memory } from "../../sources/memory/memory.ts";
import type { FileTerms } from "../../sources/terms.ts";
import { usesContextFiles } from "../session/profile.ts";
import { readSources } from "../session/resources.ts";
import type { Runtime } from "../session/runtime.ts";
import { withFittedImages } from "./attachments.ts";
import { blocksOf, type Input, inputDrafts, wordsIn } from "./input.ts";
import type { PromptInputs } from "./layers.ts";
import { savedParts } from "./layers.ts";
import type { Output, OutputSchema } from "./structured.ts";
import { syncPrompt } from "./sync.ts";

export type PromptOptions<T = unknown> = {
  /** The answer must be JSON that fits this JSON Schema or zod schema. It is then the result's `value`. */
  schema?: OutputSchema<T>;
  /** The answer starts with this text. */
  prefill?: string;
  /** The prompt is not the user's own: it is marked as data, and checked for prompt injection. */
  untrusted?: boolean;
  signal?: AbortSignal;
};

/** What weft's own commands may add to a prompt. */
export type SendOptions = PromptOptions & {
  /** Entries that lead into the prompt, such as a skill's body. */
  before?: readonly Draft[];
  /** The tools and model that the skill or command asks for. */
  terms?: readonly FileTerms[];
  /** Runs once the prompt is logged, and gives entries that the model reads with it. */
  firstStep?(signal: AbortSignal): Promise<Draft[]>;
  /** Fills in a command template, whose text goes ahead of the input. `runShell` gives a command's output. */
  expand?(runShell: (command: string) => Promise<string>): Promise<Input>;
};

export type PromptRequest = SendOptions & { input: Input };

/** The steps of preparing a prompt that run code or call a model. `preview` replaces them, so that nothing runs. */
export type Effects = {
  runShell(command: string): Promise<string>;
  beforeTurn(words: string): Promise<Notice[]>;
  retrieve: Memory["retrieve"];
};

const MEMORY_SHARE = 0.02;
const MOST_MEMORY_TOKENS = 1500;

/**
 * From a prompt to the entries that start its turn. It also brings the saved layers up to date. Sending and
 * `weft context` both call this, so the explanation is the request. An empty prompt goes on with the unfinished turn.
 */
export async function prepare(
  runtime: PromptInputs & Pick<Runtime, "filter" | "events" | "log">,
  request: PromptRequest,
  effects: Effects,
): Promise<{ drafts: Draft[]; format: OutputFormat; output: Output | undefined }> {
  const { places, resources, journal, filter, events, log } = runtime;
  const { model, role, permissions } = runtime.profile();
  const { contextWindow } = model.model;
  const expanded = await request.expand?.(effects.runShell);
  const input = await withFittedImages([...blocksOf(expanded ?? []), ...blocksOf(request.input)]);
  const own = inputDrafts(input, filter, request.untrusted);
  if (request.expand && own.length === 0) throw new UsageError("The template is empty. Write a prompt in it");
  const { format, output } = await chooseOutput(journal.view, request, own.length === 0, events.warn);

  if (!resources.justRead) {
    resources.sources = await readSources(places, role, resources, contextWindow);
    for (const warning of resources.sources.warnings) events.warn(warning);
  }
  resources.justRead = false;
  await syncPrompt(runtime, { output: format });

  const words = wordsIn(input);
  const loaded = new Set(
    journal.view.items.flatMap((item) => (item.kind === "memory" && !item.folded ? [item.label] : [])),
  );
  const tokens = Math.min(MOST_MEMORY_TOKENS, Math.max(300, contextWindow * MEMORY_SHARE));
  const memories = words && usesContextFiles(role) ? await effects.retrieve(words, { tokens, loaded }) : [];
  const answers = recallAnswer(journal.view, words, () => log.history(), contextWindow);
  const notices = words ? [...memories, ...answers, ...(await effects.beforeTurn(words))] : [];
  const drafts = [...notices.map(noticeDraft), ...(request.before ?? []), ...own];
  // It follows the prompt, so that taking the prompt back takes this too.
  if (JSON.stringify(format) !== JSON.stringify(journal.view.tally.output ?? {}))
    drafts.push(factDraft({ kind: "output", output: format }));
  if (permissions.readOnly !== (journal.view.tally.readOnly ?? false))
    drafts.push(factDraft({ kind: "read-only", readOnly: permissions.readOnly }));
  return { drafts, format, output };
}

/** The form that the answer must take. A resumed turn keeps the form that it was first asked for. */
async function chooseOutput(
  view: View,
  request: PromptOptions,
  resumes: boolean,
  warn: (text: string) => void,
): Promise<{ format: OutputFormat; output: Output | undefined }> {
  const owed = owedFormat(view);
  const { schema = resumes ? owed.schema : undefined, prefill = resumes ? owed.prefill : undefined } = request;
  if (owed.schema && !schema)
    warn(
      "The unfinished turn had a schema, and this prompt has none. To keep it, give it again, or go on with no prompt.",
    );
  const output = schema && (await import("./structured.ts")).compileOutput(schema);
  // `$schema` names the draft, without which a resumed turn would be checked by other rules.
  const draft = schema && "$schema" in schema ? { $schema: schema.$schema } : {};
  return { format: { schema: output && { ...draft, ...output.jsonSchema }, prefill }, output };
}

/** What the unfinished turn, if there is one, was asked for. An answer with no stop after it has not been checked. */
export function owedFormat(view: View): OutputFormat {
  const { output, active, answered = [] } = view.tally;
  if (output) return active.length + answered.length > 0 ? output : {};
  // Version 0.1 kept a schema only in the saved prompt, on the line after the instruction.
  const saved = active.length > 0 && savedParts(view).find(({ source }) => source === "--schema");
  return saved ? { schema: asRecord(fromJson(saved.text.slice(saved.text.indexOf("\n")))) } : {};
}
