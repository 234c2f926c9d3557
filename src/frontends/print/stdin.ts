import { fstatSync, readSync } from "node:fs";
import { MOST_ATTACHED_BYTES } from "../../app/prompt/attachments.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { UsageError } from "../../parse/parse.ts";
import { tell } from "../output.ts";

const REMINDER_MS = 3000;

/** All that was piped in. If it `isPrompt`, there is nothing else to do, so the quicker blocking read is used. */
export async function pipedBytes(isPrompt: boolean): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  function add(chunk: Buffer): void {
    size += chunk.length;
    if (size > MOST_ATTACHED_BYTES)
      throw new UsageError("The piped input is over 16 MB. Save it to a file, and name that in the prompt");
    chunks.push(chunk);
  }
  const isPiped = orUndefined(() => !fstatSync(0).isCharacterDevice());
  if (!isPiped || (isPrompt && readBlocking(add))) return Buffer.concat(chunks);
  const reminder = setTimeout(
    () => tell("Waiting for piped input to end. If there is none, add </dev/null to the command."),
    REMINDER_MS,
  );
  try {
    for await (const chunk of process.stdin) add(chunk);
  } finally {
    clearTimeout(reminder);
  }
  return Buffer.concat(chunks);
}

/** False if the pipe does not block, and the rest has to be read as a stream. */
function readBlocking(add: (chunk: Buffer) => void): boolean {
  for (;;) {
    const chunk = Buffer.allocUnsafe(65_536);
    const length = orUndefined(() => readSync(0, chunk));
    if (length === undefined) return false;
    if (length === 0) return true;
    add(chunk.subarray(0, length));
  }
}
