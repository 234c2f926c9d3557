import { readFileSync, renameSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import { parse } from "../../model/parse.ts";
import { BLOCK, BLOCK_BYTES, ggufHeader, storedBytes, type Tensor, type Value } from "./gguf.ts";

// Some mirrors carry a publisher's original weights and no GGUF at all. For those, the SmolLM2 family is converted
// here, so that there is always a model to fall back on. Other families differ in tokenizer or layers.

export const ORIGINAL_FILES = ["config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"];

const configFile = z.object({
  model_type: z.literal("llama"),
  torch_dtype: z.literal("bfloat16"),
  vocab_size: z.literal(49152),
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
});
type Config = z.infer<typeof configFile>;

const tokenizerFile = z.object({
  added_tokens: z.array(z.object({ content: z.string() })),
  model: z.object({ vocab: z.record(z.string(), z.int()), merges: z.array(z.string()) }),
});

const tensorEntry = z.object({
  dtype: z.literal("BF16"),
  shape: z.array(z.int()),
  data_offsets: z.tuple([z.int(), z.int()]),
});

const TENSOR_NAMES: Record<string, string> = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  lm_head: "output",
  input_layernorm: "attn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  post_attention_layernorm: "ffn_norm",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
};

type Source = Tensor & { start: number; bytes: number };

/** The window of a model that can be converted, given its `config.json`. */
export function convertibleWindow(config: unknown): number | undefined {
  const parsed = parse(configFile, config);
  return "value" in parsed ? parsed.value.max_position_embeddings : undefined;
}

/** Writes `target` from the original files in `folder`, with 8 bits a weight. */
export async function convert(
  folder: string,
  target: string,
  signal: AbortSignal,
  onShare: (share: number) => void,
): Promise<void> {
  const read = <T>(name: string, schema: z.ZodMiniType<T>): T =>
    checked(schema, JSON.parse(readFileSync(join(folder, name), "utf8")), name);
  const config = read("config.json", configFile);
  const { chat_template } = read("tokenizer_config.json", z.object({ chat_template: z.string() }));
  const metadata = metadataOf(config, read("tokenizer.json", tokenizerFile), chat_template);

  const input = await open(join(folder, "model.safetensors"));
  try {
    const tensors = await tensorsOf(input);
    const output = await open(`${target}.part`, "w");
    try {
      await output.writeFile(ggufHeader(metadata, tensors));
      for (const [index, tensor] of tensors.entries()) {
        signal.throwIfAborted();
        const weights = new Uint16Array(tensor.bytes / 2);
        await input.read(weights, 0, tensor.bytes, tensor.start);
        await output.writeFile(encodeTensor(tensor, weights, config.hidden_size / config.num_attention_heads));
        onShare((index + 1) / tensors.length);
      }
    } finally {
      await output.close();
    }
  } finally {
    await input.close();
  }
  renameSync(`${target}.part`, target);
}

function checked<T>(schema: z.ZodMiniType<T>, value: unknown, file: string): T {
  const parsed = parse(schema, value);
  if ("value" in parsed) return parsed.value;
  throw new Error(`The model cannot be converted: in ${file}, ${parsed.problems[0]?.message}. Name a GGUF repository`);
}

function metadataOf(config: Config, tokenizer: z.infer<typeof tokenizerFile>, template: string): Record<string, Value> {
  const tokens = Object.entries(tokenizer.model.vocab)
    .sort(([, a], [, b]) => a - b)
    .map(([token]) => token);
  const special = new Set(tokenizer.added_tokens.map(({ content }) => content));
  const [normal, control] = [1, 3];
  return {
    "general.architecture": "llama",
    "llama.context_length": { u32: config.max_position_embeddings },
    "llama.embedding_length": { u32: config.hidden_size },
    "llama.feed_forward_length": { u32: config.intermediate_size },
    "llama.block_count": { u32: config.num_hidden_layers },
    "llama.attention.head_count": { u32: config.num_attention_heads },
    "llama.attention.head_count_kv": { u32: config.num_key_value_heads },
    "llama.attention.layer_norm_rms_epsilon": { f32: config.rms_norm_eps },
    "llama.rope.freq_base": { f32: config.rope_theta },
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": "smollm",
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": { i32s: tokens.map((token) => (special.has(token) ? control : normal)) },
    "tokenizer.ggml.merges": tokenizer.model.merges,
    "tokenizer.ggml.bos_token_id": { u32: config.bos_token_id },
    "tokenizer.ggml.eos_token_id": { u32: config.eos_token_id },
    "tokenizer.ggml.add_bos_token": false,
    "tokenizer.chat_template": template,
  };
}

/** A safetensors file is the length of its index, the index as JSON, then the data. */
async function tensorsOf(input: FileHandle): Promise<Source[]> {
  const length = (await input.read(Buffer.alloc(8), 0, 8, 0)).buffer.readUInt32LE();
  const { __metadata__, ...entries } = JSON.parse(
    (await input.read(Buffer.alloc(length), 0, length, 8)).buffer.toString(),
  );
  const index = checked(z.record(z.string(), tensorEntry), entries, "model.safetensors");
  return Object.entries(index).map(
    ([
      original,
      {
        shape,
        data_offsets: [from, to],
      },
    ]) => {
      const layer = /\.layers\.(\d+)\./.exec(original)?.[1];
      const name = `${layer ? `blk.${layer}.` : ""}${TENSOR_NAMES[original.split(".").at(-2) ?? ""] ?? original}.weight`;
      return { name, shape, start: 8 + length + from, bytes: to - from };
    },
  );
}

export function encodeTensor(tensor: Tensor, weights: Uint16Array, headSize: number): Buffer {
  const encoded = Buffer.alloc(storedBytes(tensor));
  const columns = tensor.shape.at(-1) ?? 0;
  const bits = new Uint32Array(columns);
  const values = new Float32Array(bits.buffer);
  const rotary = /attn_[qk]\./.test(tensor.name);
  for (let row = 0; row * columns < weights.length; row++) {
    // The original keeps a head's rotary pairs in two halves, and llama.cpp wants them side by side.
    const within = row % headSize;
    const from = columns * (rotary ? row - within + (within >> 1) + (within % 2) * (headSize / 2) : row);
    // A bfloat16 is the upper half of a float32.
    for (let column = 0; column < columns; column++) bits[column] = (weights[from + column] ?? 0) << 16;
    if (tensor.shape.length === 1) encoded.set(new Uint8Array(bits.buffer));
    else quantize(values, encoded, row * (columns / BLOCK) * BLOCK_BYTES);
  }
  return encoded;
}

/** Q8_0: each 32 weights become a 16-bit scale and 32 signed bytes. */
function quantize(values: Float32Array, encoded: Buffer, start: number): void {
  for (let first = 0, at = start; first < values.length; first += BLOCK, at += BLOCK_BYTES) {
    let largest = 0;
    for (let i = 0; i < BLOCK; i++) largest = Math.max(largest, Math.abs(values[first + i] ?? 0));
    encoded.writeUInt16LE(float16(largest / 127), at);
    const factor = largest ? 127 / largest : 0;
    for (let i = 0; i < BLOCK; i++) encoded[at + 2 + i] = Math.floor((values[first + i] ?? 0) * factor + 0.5);
  }
}

/** The bits of a small number that is not negative. */
function float16(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return (exponent + 14) * 1024 + Math.round((value / 2 ** exponent) * 1024);
}
