import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { placesOf } from "../app/settings/places.ts";
import { UsageError } from "../parse/parse.ts";
import { CHATGPT } from "../providers/auth/chatgpt.ts";
import { providerNamed, removeKey, saveKey } from "../providers/catalogue/keys.ts";
import { findVendor } from "../providers/catalogue/vendors.ts";
import type { Arguments } from "./arguments.ts";
import { tell } from "./output.ts";
import { pipedBytes } from "./print/stdin.ts";

const INTERRUPTED = 130;

/** `weft auth PROVIDER`. The key is never an argument, which the shell's history and other users could see. */
export async function authenticate({ words, flags }: Arguments): Promise<number> {
  const { isTTY } = process.stdin;
  if (words.length > 1 || (words.length === 0 && !isTTY))
    throw new UsageError("Name only the provider, as in weft auth anthropic. Then type the key, or pipe it in");
  const name = words[0] ?? (await readLine("Provider (such as anthropic, chatgpt or openai): ", process.stderr));
  if (name === undefined) return INTERRUPTED;
  const provider = await providerNamed(placesOf({}), name.trim());
  if (flags.has("logout")) return logOut(provider);
  if (provider === CHATGPT) return signInToPlan(!flags.has("no-browser"));

  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const key = isTTY ? await readLine("Key (it is not shown): ", nowhere) : String(await pipedBytes(true));
  if (key === undefined) return INTERRUPTED;
  const { path } = await saveKey(placesOf({}), provider, key);
  tell(`Saved the key for ${provider} in ${path}.`);
  return 0;
}

async function readLine(question: string, echo: Writable): Promise<string | undefined> {
  const hidden = echo !== process.stderr;
  const lines = createInterface({ input: process.stdin, output: echo, terminal: true });
  if (hidden) process.stderr.write(question);
  try {
    return await lines.question(question);
  } catch {
    return undefined;
  } finally {
    lines.close();
    if (hidden) process.stderr.write("\n");
  }
}

async function signInToPlan(browser: boolean): Promise<number> {
  const { signIn } = await import("../providers/auth/sign-in.ts");
  try {
    const email = await signIn(placesOf({}), {
      browser,
      show(url, paste): void {
        tell(`Continue with ChatGPT at this address:\n\n${url}\n`);
        tell("A browser on another machine will end at a page that does not load. Paste that page's address here.");
        createInterface({ input: process.stdin }).on("line", (line) => {
          if (line.trim() && !paste(line)) tell("That is not where this sign-in ended. Paste the whole address.");
        });
      },
    });
    tell(
      `Signed in${email ? ` as ${email}` : ""}. weft --model chatgpt uses your plan, whose limits it shares with your ` +
        `other apps: see ${findVendor(CHATGPT)?.usageUrl}. The dollars that weft shows for it are notional.`,
    );
    return 0;
  } finally {
    process.stdin.destroy();
  }
}

async function logOut(provider: string): Promise<number> {
  if (provider === CHATGPT) {
    const revoked = await (await import("../providers/auth/sign-in.ts")).signOut(placesOf({}));
    tell(
      revoked
        ? "Signed out."
        : "Signed out here, but OpenAI did not confirm it. Disconnect weft in ChatGPT's settings.",
    );
  } else {
    const removed = await removeKey(placesOf({}), provider);
    tell(removed ? `Removed the key for ${provider}.` : `No key is saved for ${provider}.`);
  }
  return 0;
}
