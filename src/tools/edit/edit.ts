import * as z from "zod/mini";
import { shownPath } from "../../host/paths.ts";
import { guessNote } from "../../host/text/encoding.ts";
import { spliceBytes } from "../../host/text/splice.ts";
import { defineTool, type Tool } from "../../loop/tool.ts";
import { isRecord } from "../../parse/parse.ts";
import { PATH_SPELLINGS, renamed } from "../aliases.ts";
import { absolutePath, type ToolHost } from "../host.ts";
import { changedSinceSeen, commit, editable, loadBytes, type PlannedChange, previewOf } from "./changes.ts";

const schema = z.object({
  path: z.string(),
  edits: z.array(z.object({ oldText: z.string(), newText: z.string() })),
});

type EditArgs = z.infer<typeof schema>;

const TEXT_SPELLINGS = {
  old_string: "oldText",
  new_string: "newText",
  oldString: "oldText",
  newString: "newText",
  old_text: "oldText",
  new_text: "newText",
};

export function editTool(bench: ToolHost): Tool<EditArgs> {
  return defineTool({
    name: "edit",
    description:
      "Replace text in a file. Copy each oldText exactly from the file; it must occur once, and not overlap another. " +
      "All edits are made, or none.",
    schema,
    repair: withEditList,
    describe(args) {
      const path = absolutePath(args.path, bench.places);
      const title = `edit ${shownPath(path, bench.places)}`;
      return { kind: "edit", title, writes: [path], preview: async () => [previewOf(await planEdit(args, bench))] };
    },
    async run(args, context) {
      const plan = await planEdit(args, bench);
      const stale = changedSinceSeen(plan, context) ? " Other parts of it have changed since you last saw it." : "";
      const details = await commit([plan], bench, context);
      return { content: `Edited ${shownPath(plan.path, bench.places)}${plan.remark}${stale}`, details };
    },
  });
}

/** Accepts one edit given at the top level, or in place of the list. */
function withEditList(input: Record<string, unknown>): Record<string, unknown> {
  const { oldText, newText, edits, path } = renamed(input, { ...PATH_SPELLINGS, ...TEXT_SPELLINGS });
  const single = oldText === undefined && newText === undefined ? undefined : { oldText, newText };
  const list = [edits, single].flat().filter((edit) => edit !== undefined);
  if (!list.length) return { path, edits };
  return { path, edits: list.map((edit) => (isRecord(edit) ? renamed(edit, TEXT_SPELLINGS) : edit)) };
}

async function planEdit({ path: given, edits }: EditArgs, bench: ToolHost): Promise<PlannedChange> {
  const path = absolutePath(given, bench.places);
  const file = editable(path, await loadBytes(path, bench), bench);
  const { findReplacements } = await import("./replace.ts");
  const { splices, lines, loose } = findReplacements(file.text, edits);
  const after = await spliceBytes(file.bytes, file, splices);
  if (after.equals(file.bytes)) throw new Error("The edit changes nothing: the file already has newText there");
  const how = loose ? " oldText differed in spacing or punctuation; the file's own was kept." : "";
  const remark = ` at line${lines.length > 1 ? "s" : ""} ${lines.join(", ")}.${how}${guessNote(file.guess)}`;
  return { path, before: file.bytes, after, remark };
}
