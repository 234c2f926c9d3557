import { UsageError } from "../../model/parse.ts";
import type { Arguments } from "../arguments.ts";
import { inert } from "../output.ts";

/** `weft acp`. Nothing else is loaded until stdout is claimed, since any module might print. */
export async function runAcp(args: Arguments): Promise<number> {
  const given = (["continue", "session", "fork", "workspace"] as const).find((name) => args.flags.has(name));
  if (given)
    throw new UsageError(`--${given} does not go with weft acp: the editor chooses the folder and the session`);
  if (args.words.length > 0) throw new UsageError("weft acp takes no prompt: the editor sends it");
  const output = claimStdout();
  await (await import("./server.ts")).serve(args, output);
  return 0;
}

/** From here on, whatever is written to stdout goes to stderr. Only the stream that is returned reaches the editor. */
function claimStdout(): WritableStream<Uint8Array> {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  for (const stream of [stdout, stderr]) stream.on("error", () => {});
  return new WritableStream({
    write(message: Uint8Array): Promise<void> {
      const line = inert(Buffer.from(message).toString());
      return new Promise((resolve, reject) => write(line, (error) => (error ? reject(error) : resolve())));
    },
  });
}
