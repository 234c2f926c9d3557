import { pathSource } from "../../../host/sessions/lines.ts";

// The format: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md

export type Value = { u32: number } | { f32: number } | boolean | string | string[] | { i32s: number[] };

/** `shape` has the slowest dimension first. A vector is stored as F32, and a matrix as Q8_0. */
export type Tensor = { name: string; shape: number[] };

export const TOKEN_TYPES = { normal: 1, control: 3, userDefined: 4 };

const TYPES = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 };
const F32 = 0;
const Q8_0 = 8;
const ALIGNMENT = 32;
export const BLOCK = 32;
export const BLOCK_BYTES = 34;

/** Undefined if the file is not GGUF. `window` is the trained context length, if the first 64 KB state it. */
export function peekGguf(path: string): { window?: number } | undefined {
  const start = pathSource(path).read(0, 64 * 1024);
  if (start.toString("latin1", 0, 4) !== "GGUF") return undefined;
  const key = Buffer.concat([Buffer.from(".context_length"), u32(TYPES.u32)]);
  const at = start.subarray(0, -4).indexOf(key);
  return at < 0 ? {} : { window: start.readUInt32LE(at + key.length) || undefined };
}

function aligned(bytes: number): number {
  return Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
}

export function storedBytes({ shape }: Tensor): number {
  const count = shape.reduce((product, length) => product * length, 1);
  return aligned(shape.length === 1 ? count * 4 : (count / BLOCK) * BLOCK_BYTES);
}

/** Everything that comes before the tensors' data. */
export function ggufHeader(metadata: Record<string, Value>, tensors: readonly Tensor[]): Buffer {
  const entries = Object.entries(metadata);
  const parts = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(entries.length)];
  for (const [key, value] of entries) parts.push(text(key), encode(value));
  let offset = 0;
  for (const tensor of tensors) {
    const { name, shape } = tensor;
    const type = shape.length === 1 ? F32 : Q8_0;
    parts.push(text(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset));
    offset += storedBytes(tensor);
  }
  return Buffer.concat(parts, aligned(parts.reduce((sum, part) => sum + part.length, 0)));
}

function encode(value: Value): Buffer {
  const list = (type: number, items: Buffer[]): Buffer =>
    Buffer.concat([u32(TYPES.array), u32(type), u64(items.length), Buffer.concat(items)]);
  if (typeof value === "boolean") return Buffer.concat([u32(TYPES.bool), Buffer.of(Number(value))]);
  if (typeof value === "string") return Buffer.concat([u32(TYPES.string), text(value)]);
  if (Array.isArray(value)) return list(TYPES.string, value.map(text));
  if ("i32s" in value) return list(TYPES.i32, value.i32s.map(u32));
  if ("u32" in value) return Buffer.concat([u32(TYPES.u32), u32(value.u32)]);
  return Buffer.concat([u32(TYPES.f32), Buffer.from(Float32Array.of(value.f32).buffer)]);
}

function u32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

function u64(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

function text(value: string): Buffer {
  const bytes = Buffer.from(value);
  return Buffer.concat([u64(bytes.length), bytes]);
}
