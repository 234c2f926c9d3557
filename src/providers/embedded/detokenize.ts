import type { LlamaModel } from "./library.ts";
import { TOKEN_TYPES } from "./weights/gguf.ts";

/** A byte-level vocabulary writes a visible byte as itself, and the other bytes as the characters from U+0100 on. */
function bytesByCharacter(): Map<string, number> {
  const bytes = new Map<string, number>();
  let spare = 0x100;
  for (let byte = 0; byte < 0x100; byte++) {
    const visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);
    bytes.set(String.fromCharCode(visible ? byte : spare++), byte);
  }
  return bytes;
}

/**
 * For some vocabularies, such as Llama 3's, the runtime removes a space before punctuation, which turns `ls ./src` into
 * `ls./src`. This replaces the detokenizer of such a model with one that keeps the space.
 */
export function keepSpaces(model: LlamaModel): void {
  const { model: kind, tokens: spellings, token_type: types } = model.fileInfo.metadata.tokenizer?.ggml ?? {};
  const tidied = model.detokenize;
  if (kind !== "gpt2" || !spellings || !types || tidied(model.tokenize("a .")) === "a .") return;
  const bytes = bytesByCharacter();
  const bytesOf = (token: number, special?: boolean): number[] =>
    types[token] === TOKEN_TYPES.normal
      ? [...(spellings[token] ?? "")].flatMap((character) => bytes.get(character) ?? [])
      : [...Buffer.from(tidied([token], special))];
  model.detokenize = (tokens, special): string =>
    Buffer.from(tokens.flatMap((token) => bytesOf(token, special))).toString();
  // The tokenizer is frozen, and holds its own copy.
  model.tokenizer = Object.assign(model.tokenizer.bind(model), model.tokenizer, { detokenize: model.detokenize });
}
