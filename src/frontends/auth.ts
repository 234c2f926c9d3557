import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { placesOf } from "../app/settings/places.ts";
import { UsageError } from "../parse/parse.ts";
import { saveKey } from "../providers/catalogue/choose.ts";
import type { Arguments } from "./arguments.ts";
import { tell } from "./output.ts";
import { pipedBytes } from "./print/stdin.ts";

/** `weft auth PROVIDER`. The key is never an argument, which the shell's history and other users could see. */
export async function saveProviderKey({ words }: Arguments): Promise<number> {
  const [name, ...extra] = words;
  if (!name || extra.length > 0)
    throw new UsageError("Name only the provider, as in weft auth anthropic. Then type the key, or pipe it in");
  const key = process.stdin.isTTY ? await readSecret("Key (it is not shown): ") : String(await pipedBytes(true));
  if (key === undefined) return 130;
  const { provider, path } = await saveKey(placesOf({}), name, key);
  tell(`Saved the key for ${provider} in ${path}.`);
  return 0;
}

async function readSecret(question: string): Promise<string | undefined> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: nowhere, terminal: true });
  process.stderr.write(question);
  try {
    return await lines.question("");
  } catch {
    return undefined;
  } finally {
    lines.close();
    process.stderr.write("\n");
  }
}
