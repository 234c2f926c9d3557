import { renameSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import { BLOCK, BLOCK_BYTES, ggufHeader, storedBytes, type Tensor } from "./gguf.ts";
import { parseOrThrow, readSourceModel } from "./source-model.ts";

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

type Source = Tensor & { input: FileHandle; start: number; bytes: number };

/** Writes `target` from the original files `names` in `folder`, with 8 bits a weight. */
export async function convert(
  { folder, names }: { folder: string; names: readonly string[] },
  target: string,
  signal: AbortSignal,
  onShare: (share: number) => void,
): Promise<void> {
  const { metadata, headSize, shards } = readSourceModel(folder, names);
  const handles: FileHandle[] = [];
  async function opened(path: string, flags: "r" | "w"): Promise<FileHandle> {
    const handle = await open(path, flags);
    handles.push(handle);
    return handle;
  }
  try {
    const tensors: Source[] = [];
    for (const name of shards) tensors.push(...(await tensorsOf(await opened(join(folder, name), "r"), name)));
    const output = await opened(`${target}.part`, "w");
    await output.writeFile(ggufHeader(metadata, tensors));
    for (const [index, tensor] of tensors.entries()) {
      signal.throwIfAborted();
      const weights = new Uint16Array(tensor.bytes / 2);
      await tensor.input.read(weights, 0, tensor.bytes, tensor.start);
      await output.writeFile(encodeTensor(tensor, weights, headSize));
      onShare((index + 1) / tensors.length);
    }
  } finally {
    await Promise.all(handles.map((handle) => handle.close()));
  }
  renameSync(`${target}.part`, target);
}

/** A safetensors file is the length of its index, the index as JSON, then the data. */
async function tensorsOf(input: FileHandle, file: string): Promise<Source[]> {
  const length = (await input.read(Buffer.alloc(8), 0, 8, 0)).buffer.readUInt32LE();
  const { __metadata__, ...entries } = JSON.parse(
    (await input.read(Buffer.alloc(length), 0, length, 8)).buffer.toString(),
  );
  return Object.entries(parseOrThrow(z.record(z.string(), tensorEntry), entries, file)).map(([original, entry]) => {
    const [from, to] = entry.data_offsets;
    const layer = /\.layers\.(\d+)\./.exec(original)?.[1];
    const name = `${layer ? `blk.${layer}.` : ""}${TENSOR_NAMES[original.split(".").at(-2) ?? ""] ?? original}.weight`;
    return { name, shape: entry.shape, input, start: 8 + length + from, bytes: to - from };
  });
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

/** The half-precision bits of a small number that is not negative. */
function float16(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return (exponent + 14) * 1024 + Math.round((value / 2 ** exponent) * 1024);
}
