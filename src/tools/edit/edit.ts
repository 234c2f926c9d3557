import * as z from "zod/mini";
import { pacer } from "../../host/async.ts";
import { shownPath } from "../../host/paths.ts";
import { guessNote } from "../../host/text/encoding.ts";
import { spliceBytes } from "../../host/text/splice.ts";
import { defineTool, type Tool } from "../../loop/tool.ts";
import { isRecord } from "../../parse/parse.ts";
import { PATH_ALIASES, withAliases } from "../aliases.ts";
import { absolutePath, type ToolHost } from "../host.ts";
import { changeIntent, commit, editable, loadBytes, type PlannedChange } from "./changes.ts";

const schema = z.object({
  path: z.string(),
  edits: z.array(z.object({ oldText: z.string(), newText: z.string() })),
});

type EditArgs = z.infer<typeof schema>;

const TEXT_ALIASES = {
  old_string: "oldText",
  new_string: "newText",
  oldString: "oldText",
  newString: "newText",
  old_text: "oldText",
  new_text: "newText",
};

export function editTool(host: ToolHost): Tool<EditArgs> {
  return defineTool({
    name: "edit",
    description:
      "Replace text in a file. Copy each oldText exactly from the file; it must occur once, and not overlap another. " +
      "All edits are made, or none.",
    schema,
    repair: withEditList,
    describe: (args) => changeIntent("edit", args.path, host, () => planEdit(args, host)),
    async run(args, context) {
      const plan = await planEdit(args, host, context.signal);
      const { details, notes } = await commit([plan], host, context);
      const stale = details.files?.[0]?.unseen ? " Other parts of it have changed since you last saw it." : "";
      return { content: `Edited ${shownPath(plan.path, host.places)}${plan.remark}${stale}${notes}`, details };
    },
  });
}

/** Accepts one edit given at the top level, or in place of the list. */
function withEditList(input: Record<string, unknown>): Record<string, unknown> {
  const { oldText, newText, edits, ...rest } = withAliases(input, { ...PATH_ALIASES, ...TEXT_ALIASES });
  const single = oldText === undefined && newText === undefined ? undefined : { oldText, newText };
  const list = [edits, single].flat().filter((edit) => edit !== undefined);
  if (!list.length) return { ...rest, edits };
  return { ...rest, edits: list.map((edit) => (isRecord(edit) ? withAliases(edit, TEXT_ALIASES) : edit)) };
}

async function planEdit(
  { path: given, edits }: EditArgs,
  host: ToolHost,
  signal?: AbortSignal,
): Promise<PlannedChange> {
  const path = absolutePath(given, host.places);
  const file = editable(path, await loadBytes(path, host), host);
  const { findReplacements } = await import("./replace.ts");
  const { splices, lines, loose } = await findReplacements(file.text, edits, pacer(signal));
  const after = await spliceBytes(file.bytes, file, splices);
  if (after.equals(file.bytes)) throw new Error("The edit changes nothing: the file already has newText there");
  const how = loose ? " oldText differed in spacing or punctuation; the file's own was kept." : "";
  const remark = ` at line${lines.length > 1 ? "s" : ""} ${lines.join(", ")}.${how}${guessNote(file.guess)}`;
  return { path, before: file.bytes, after, remark };
}
