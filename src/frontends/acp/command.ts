import { UsageError } from "../../parse/parse.ts";
import type { Arguments } from "../arguments.ts";
import { claimStdout, stdout, terminalSafeJson } from "../output.ts";

/** `weft acp`. Nothing else is loaded until stdout is claimed, since any module might print. */
export async function runAcp(args: Arguments): Promise<number> {
  const given = (["continue", "session", "fork", "workspace"] as const).find((name) => args.flags.has(name));
  if (given)
    throw new UsageError(`--${given} does not go with weft acp: the editor chooses the folder and the session`);
  // An editor signs the user in by running its usual command in a terminal, with `auth` added.
  const [first, ...words] = args.words;
  if (first === "auth") return (await import("../auth.ts")).authenticate({ ...args, words });
  if (args.words.length > 0) throw new UsageError("weft acp takes no prompt: the editor sends it");
  claimStdout();
  await (await import("./server.ts")).serve(args, protocolStream());
  return 0;
}

/** The only way to the editor: whatever else is written to stdout goes to stderr. */
function protocolStream(): WritableStream<Uint8Array> {
  for (const stream of [stdout(), process.stderr]) stream.on("error", () => {});
  return new WritableStream({
    write(message: Uint8Array): Promise<void> {
      const line = terminalSafeJson(Buffer.from(message).toString());
      return new Promise((resolve, reject) => stdout().write(line, (error) => (error ? reject(error) : resolve())));
    },
  });
}
