export type Encoding = "utf-8" | "utf-16le" | "utf-16be" | "gb18030" | "shift_jis" | "big5" | "euc-kr" | "windows-1252";

/** `text` has no byte order mark; `bomLength` is how many bytes it took. Line endings are as they were. */
export type Decoded = { text: string; encoding: Encoding; bomLength: number };

/** The one decoder for every file that people write. Undefined means binary. */
export function decode(bytes: Uint8Array): Decoded | undefined {
  const found = detectEncoding(bytes);
  if (!found) return undefined;
  const decoder = new TextDecoder(found.encoding, { ignoreBOM: true });
  return { ...found, text: decoder.decode(bytes.subarray(found.bomLength)) };
}

/** A byte order mark, then strict UTF-8, then the likeliest legacy encoding. */
export function detectEncoding(bytes: Uint8Array): Omit<Decoded, "text"> | undefined {
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return { encoding: "utf-8", bomLength: 3 };
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return { encoding: "utf-16le", bomLength: 2 };
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return { encoding: "utf-16be", bomLength: 2 };
  if (bytes.includes(0)) return undefined;
  const encoding = (["utf-8", "gb18030"] as const).find((candidate) => isValid(bytes, candidate));
  return { encoding: encoding ?? "windows-1252", bomLength: 0 };
}

function isValid(bytes: Uint8Array, encoding: Encoding): boolean {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: true });
    return true;
  } catch {
    return false;
  }
}
