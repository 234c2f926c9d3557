import { readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeTensor } from "../../../../src/providers/embedded/weights/convert.ts";
import { ggufHeader } from "../../../../src/providers/embedded/weights/gguf.ts";
import { obtainWeights } from "../../../../src/providers/embedded/weights/obtain.ts";
import { findWeights } from "../../../../src/providers/embedded/weights/weights.ts";
import { chosen, home, QUIETLY, serve } from "../../catalogue/setting.ts";
import { repository } from "./hub.ts";

function bfloat16(values: number[]) {
  return Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), (bits) => bits >>> 16);
}

function dequantized(encoded: Buffer, count: number) {
  return Array.from({ length: count }, (_, index) => {
    const at = Math.floor(index / 32) * 34;
    const bits = encoded.readUInt16LE(at);
    const scale = bits < 1024 ? bits * 2 ** -24 : (1 + (bits % 1024) / 1024) * 2 ** ((bits >> 10) - 15);
    return scale * encoded.readInt8(at + 2 + (index % 32));
  });
}

test("a converted weight is within a hundredth of its block's largest", () => {
  const block = fc.array(fc.integer({ min: -127, max: 127 }), { minLength: 32, maxLength: 32 });
  fc.assert(
    fc.property(block, fc.integer({ min: -10, max: 2 }), (whole, exponent) => {
      const values = whole.map((value) => value * 2 ** exponent);
      const back = dequantized(encodeTensor({ name: "output.weight", shape: [1, 32] }, bfloat16(values), 4), 32);
      const error = Math.max(...values.map((value, index) => Math.abs(value - (back[index] ?? 0))));
      expect(error).toBeLessThanOrEqual(Math.max(...values.map(Math.abs)) / 100);
    }),
  );
});

test("conversion puts each head's rotary pairs side by side", () => {
  const rows = bfloat16(Array.from({ length: 8 * 32 }, (_, index) => Math.floor(index / 32)));
  const back = dequantized(encodeTensor({ name: "blk.0.attn_q.weight", shape: [8, 32] }, rows, 4), 8 * 32);
  expect(back.filter((_, index) => index % 32 === 0).map(Math.round)).toEqual([0, 2, 1, 3, 4, 6, 5, 7]);
});

const json = (value: unknown) => Buffer.from(JSON.stringify(value));

/** A file of one tensor, whose 32 weights all have `value`. */
function safetensors(name: string, value: number) {
  const index = json({ __metadata__: {}, [name]: { dtype: "BF16", shape: [1, 32], data_offsets: [0, 64] } });
  const length = Buffer.from(BigUint64Array.of(BigInt(index.length)).buffer);
  return Buffer.concat([length, index, Buffer.from(bfloat16(Array(32).fill(value)).buffer)]);
}

const LAYERS = {
  ...{ torch_dtype: "bfloat16", attention_bias: false, max_position_embeddings: 4096, hidden_size: 32 },
  ...{ intermediate_size: 32, num_hidden_layers: 1, num_attention_heads: 1, num_key_value_heads: 1 },
  ...{ rope_theta: 1, rms_norm_eps: 1, bos_token_id: 0, eos_token_id: 0 },
};
const SMOLLM2 = {
  "config.json": json({ ...LAYERS, model_type: "llama", vocab_size: 49152 }),
  "tokenizer_config.json": json({ chat_template: "the template" }),
  "tokenizer.json": json({
    added_tokens: [{ id: 0, content: "<end>", special: true }],
    model: { vocab: { b: 2, "<end>": 0, a: 1 }, merges: ["a b"] },
  }),
  "model.safetensors": safetensors("model.embed_tokens.weight", 2),
};
const SMOLLM3 = {
  "config.json": json({ ...LAYERS, model_type: "smollm3", no_rope_layer_interval: 4 }),
  "tokenizer_config.json": json({}),
  "chat_template.jinja": Buffer.from("the template"),
  "tokenizer.json": json({
    added_tokens: [
      { id: 3, content: "<think>", special: false },
      { id: 2, content: "<end>", special: true },
    ],
    model: { vocab: { b: 1, a: 0 }, merges: [["a", "b"]] },
  }),
  "model-00001-of-00002.safetensors": safetensors("model.embed_tokens.weight", 1),
  "model-00002-of-00002.safetensors": safetensors("model.layers.0.mlp.up_proj.weight", 2),
};

async function converted(files: Record<string, Buffer>) {
  const places = home({}, { HF_ENDPOINT: (await serve(repository("org/tiny", files))).url });
  const { weights } = await findWeights(places, "local/org/tiny");
  await obtainWeights(places, weights, QUIETLY);
  return { places, path: weights.path };
}

test.each([
  ["llama", SMOLLM2, "smollm", ["<end>", "a", "b"], [3, 1, 1], "token_embd.weight"],
  ["smollm3", SMOLLM3, "llama-bpe", ["a", "b", "<end>", "<think>"], [1, 1, 3, 4], "blk.0.ffn_up.weight"],
])("original %s weights become one GGUF file", async (family, files, splitter, tokens, types, lastTensor) => {
  const { places, path } = await converted(files);
  expect(readdirSync(dirname(path))).toEqual(["tiny-Q8_0.gguf"]);
  expect((await chosen(places, { name: "local/org/tiny" })).model.contextWindow).toBe(4096);

  const file = readFileSync(path);
  const entries = {
    "general.architecture": family,
    [`${family}.block_count`]: { u32: 1 },
    "tokenizer.ggml.pre": splitter,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": { i32s: types },
    "tokenizer.ggml.merges": ["a b"],
    "tokenizer.chat_template": "the template",
  };
  for (const [key, value] of Object.entries(entries)) {
    const entry = ggufHeader({ [key]: value }, [])
      .toString("latin1", 24)
      .replace(/\0+$/, "");
    expect(file.includes(entry, 0, "latin1"), key).toBe(true);
  }
  expect(file.includes(lastTensor)).toBe(true);
  expect(dequantized(file.subarray(-64), 32).map(Math.round)).toEqual(Array(32).fill(2));
});

test("another family, or one with a file missing, is refused before its weights are fetched", async () => {
  const { "tokenizer.json": _, ...incomplete } = SMOLLM3;
  for (const files of [incomplete, { ...SMOLLM3, "config.json": json({ ...LAYERS, model_type: "gemma" }) }])
    await expect(converted(files)).rejects.toThrow("has no GGUF file");
});
