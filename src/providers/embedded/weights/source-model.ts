import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { parse } from "../../../parse/parse.ts";
import { TOKEN_TYPES, type Value } from "./gguf.ts";

// Some mirrors carry a publisher's original weights and no GGUF at all. For those, SmolLM2 and SmolLM3 are converted
// here, so that there is always a model to fall back on. Other families differ in tokenizer or layers.

const REQUIRED = ["config.json", "tokenizer_config.json", "tokenizer.json"];
/** Newer repositories keep the template here, and older ones in `tokenizer_config.json`. */
const TEMPLATE = "chat_template.jinja";
const SHARD = /^model(-\d{5}-of-\d{5})?\.safetensors$/;

/** llama.cpp's name for each family's pre-tokenizer. */
const PRE_TOKENIZERS = { llama: "smollm", smollm3: "llama-bpe" };

const layers = {
  torch_dtype: z.literal("bfloat16"),
  rope_scaling: z.optional(z.null()),
  attention_bias: z.literal(false),
  max_position_embeddings: z.int(),
  hidden_size: z.int(),
  intermediate_size: z.int(),
  num_hidden_layers: z.int(),
  num_attention_heads: z.int(),
  num_key_value_heads: z.int(),
  rope_theta: z.number(),
  rms_norm_eps: z.number(),
  bos_token_id: z.int(),
  eos_token_id: z.int(),
};
const configFile = z.discriminatedUnion("model_type", [
  z.object({ ...layers, model_type: z.literal("llama"), vocab_size: z.literal(49152) }),
  // llama.cpp assumes that every fourth layer has no positional encoding.
  z.object({ ...layers, model_type: z.literal("smollm3"), no_rope_layer_interval: z.literal(4) }),
]);

const tokenizerFile = z.object({
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  model: z.object({
    vocab: z.record(z.string(), z.int()),
    merges: z.array(z.union([z.string(), z.array(z.string())])),
  }),
});

/** What a conversion needs of a repository's files. Undefined if any of it is not there. */
export function sourceFiles<File extends { path: string }>(listed: readonly File[]): File[] | undefined {
  const small = [...REQUIRED, TEMPLATE].flatMap((name) => listed.find(({ path }) => path === name) ?? []);
  const shards = listed.filter(({ path }) => SHARD.test(path));
  const whole = shards.length > 0 && REQUIRED.every((name) => small.some(({ path }) => path === name));
  return whole ? [...small, ...shards] : undefined;
}

/** The window of a model that can be converted, given its `config.json`. */
export function convertibleWindow(config: unknown): number | undefined {
  const parsed = parse(configFile, config);
  return "value" in parsed ? parsed.value.max_position_embeddings : undefined;
}

export function parseOrThrow<T>(schema: z.ZodMiniType<T>, value: unknown, file: string): T {
  const parsed = parse(schema, value);
  if ("value" in parsed) return parsed.value;
  throw new Error(`The model cannot be converted: in ${file}, ${parsed.problems[0]?.message}. Name a GGUF repository`);
}

/** Reads all but the weights from the files `names` in `folder`. `shards` are those that hold the weights. */
export function readSourceModel(
  folder: string,
  names: readonly string[],
): { metadata: Record<string, Value>; headSize: number; shards: string[] } {
  const text = (name: string): string => readFileSync(join(folder, name), "utf8");
  const read = <T>(name: string, schema: z.ZodMiniType<T>): T => parseOrThrow(schema, JSON.parse(text(name)), name);
  const config = read("config.json", configFile);
  const family = config.model_type;
  const metadata = {
    "general.architecture": family,
    [`${family}.context_length`]: { u32: config.max_position_embeddings },
    [`${family}.embedding_length`]: { u32: config.hidden_size },
    [`${family}.feed_forward_length`]: { u32: config.intermediate_size },
    [`${family}.block_count`]: { u32: config.num_hidden_layers },
    [`${family}.attention.head_count`]: { u32: config.num_attention_heads },
    [`${family}.attention.head_count_kv`]: { u32: config.num_key_value_heads },
    [`${family}.attention.layer_norm_rms_epsilon`]: { f32: config.rms_norm_eps },
    [`${family}.rope.freq_base`]: { f32: config.rope_theta },
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": PRE_TOKENIZERS[family],
    ...vocabulary(read("tokenizer.json", tokenizerFile)),
    "tokenizer.ggml.bos_token_id": { u32: config.bos_token_id },
    "tokenizer.ggml.eos_token_id": { u32: config.eos_token_id },
    "tokenizer.ggml.add_bos_token": false,
    "tokenizer.chat_template": names.includes(TEMPLATE)
      ? text(TEMPLATE)
      : read("tokenizer_config.json", z.object({ chat_template: z.string() })).chat_template,
  };
  const headSize = config.hidden_size / config.num_attention_heads;
  return { metadata, headSize, shards: names.filter((name) => SHARD.test(name)) };
}

/** An added token may repeat one of the vocabulary's, or come after them. */
function vocabulary({ model, added_tokens }: z.infer<typeof tokenizerFile>): Record<string, Value> {
  const byId = new Map(Object.entries(model.vocab).map(([token, id]) => [id, { token, type: TOKEN_TYPES.normal }]));
  for (const { id, content, special } of added_tokens)
    byId.set(id, { token: content, type: special ? TOKEN_TYPES.control : TOKEN_TYPES.userDefined });
  const tokens = [...byId].sort(([a], [b]) => a - b).map(([, token]) => token);
  return {
    "tokenizer.ggml.tokens": tokens.map(({ token }) => token),
    "tokenizer.ggml.token_type": { i32s: tokens.map(({ type }) => type) },
    "tokenizer.ggml.merges": model.merges.map((pair) => (typeof pair === "string" ? pair : pair.join(" "))),
  };
}
