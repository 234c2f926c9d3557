/** The SHA-256 of a value's JSON, in hexadecimal. */
export function jsonDigest(value: unknown): string {
  // Importing `node:crypto` would add about 8 ms to every start.
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(JSON.stringify(value)).digest("hex");
}
