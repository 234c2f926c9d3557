// `JSON.parse` rounds an integer above 2^53, and so turns one 64-bit id into another.

export function isBigInteger(text: string): boolean {
  return /^-?[1-9]\d{15,}$/.test(text) && !Number.isSafeInteger(Number(text));
}

/** The same JSON, with each integer that parsing would round written as a string: `prefix`, then its digits. */
export function quoteBigIntegers(json: string, prefix = ""): string {
  if (!/\d{16}/.test(json)) return json;
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/gs, (token) => {
    if (token === '"') inString = !inString;
    return !inString && isBigInteger(token) ? `"${prefix}${token}"` : token;
  });
}
