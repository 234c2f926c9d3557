import { TOKEN_TYPES } from "./gguf.ts";
import type { LlamaModel } from "./library.ts";

/** A byte-level vocabulary writes each byte as a visible character: itself where it is one, or else the next from U+0100. */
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
 * For some vocabularies, Llama 3's among them, the runtime tidies away a space before punctuation. That turns
 * `ls ./src` into `ls./src`, so their tokens are spelled out here.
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
