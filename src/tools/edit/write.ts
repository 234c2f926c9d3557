import * as z from "zod/mini";
import { shownPath } from "../../host/paths.ts";
import { decode, guessNote } from "../../host/text/encoding.ts";
import { encode } from "../../host/text/splice.ts";
import { defineTool, type Tool } from "../../loop/tool.ts";
import { counted } from "../../text/strings.ts";
import { PATH_ALIASES, withAliases } from "../aliases.ts";
import { absolutePath, type ToolHost } from "../host.ts";
import { countLines } from "../limits.ts";
import { changeIntent, commit, loadBytes, type PlannedChange } from "./changes.ts";
import { refuseUnseen } from "./seen.ts";

const schema = z.object({ path: z.string(), content: z.string() });

type WriteArgs = z.infer<typeof schema>;

export function writeTool(host: ToolHost): Tool<WriteArgs> {
  return defineTool({
    name: "write",
    description: "Create a file, or replace all of its content. Folders are made as needed.",
    schema,
    repair: (input) => withAliases(input, PATH_ALIASES),
    describe: (args) => changeIntent("write", args.path, host, () => planWrite(args, host)),
    async run(args, context) {
      const plan = await planWrite(args, host);
      const name = shownPath(plan.path, host.places);
      refuseUnseen([plan], host, context);
      const { details, notes } = await commit([plan], host, context);
      const size = counted(countLines(args.content), "line");
      return { content: `${plan.before ? "Replaced" : "Created"} ${name} (${size}).${plan.remark}${notes}`, details };
    },
  });
}

/** A file that is replaced keeps its encoding, its byte order mark and its line endings. */
async function planWrite({ path: given, content }: WriteArgs, host: ToolHost): Promise<PlannedChange> {
  if (given.endsWith("/")) throw new Error(`${given} names a folder. Give a file's path, and its folders are made`);
  const path = absolutePath(given, host.places);
  const before = await loadBytes(path, host);
  const old = before && decode(before);
  if (!before || !old) return { path, before, after: Buffer.from(content), remark: "" };

  const toCrlf = old.text.includes("\r\n") && !/(?<!\r)\n/.test(old.text) && !content.includes("\r");
  const unmarked = old.bomLength ? content.replace(/^\ufeff/, "") : content;
  const text = toCrlf ? unmarked.replaceAll("\n", "\r\n") : unmarked;
  const encoded = await encode(text, old.encoding);
  const after = encoded ? Buffer.concat([before.subarray(0, old.bomLength), encoded]) : Buffer.from(text);
  const endings = toCrlf ? " It keeps its CRLF line endings." : "";
  const encoding = encoded ? guessNote(old.guess) : ` It is now UTF-8, because ${old.encoding} cannot hold this text.`;
  return { path, before, after, remark: endings + encoding };
}
