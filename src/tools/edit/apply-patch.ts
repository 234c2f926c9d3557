import * as z from "zod/mini";
import { type Pacer, pacer } from "../../host/async.ts";
import { fileStats } from "../../host/files.ts";
import { realPath, shownPath } from "../../host/paths.ts";
import { guessNote } from "../../host/text/encoding.ts";
import { spliceBytes } from "../../host/text/splice.ts";
import { defineTool, type Tool } from "../../loop/tool.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import { withAliases } from "../aliases.ts";
import { absolutePath, type ToolHost } from "../host.ts";
import { missingFile } from "../read/read.ts";
import { commit, editable, loadBytes, type PlannedChange, previewOf } from "./changes.ts";
import { namesSharingChange } from "./hard-links.ts";
import { type Hunk, type Operation, parsePatch } from "./patch-grammar.ts";
import { refuseUnseen } from "./seen.ts";

const DESCRIPTION = `Add, change, move or delete files. All of it is applied, or none.
*** Begin Patch
*** Add File: path
+line
*** Update File: path
*** Move to: new path (optional)
@@ enclosing line (optional)
 context
-old line
+new line
*** Delete File: path
*** End Patch`;

export function applyPatchTool(host: ToolHost): Tool<{ patch: string }> {
  return defineTool({
    name: "apply_patch",
    description: DESCRIPTION,
    schema: z.object({ patch: z.string() }),
    repair: (input) => withAliases(input, { input: "patch", patchText: "patch" }),
    describe({ patch }) {
      const operations = parsePatch(patch);
      const named = operations.flatMap((each) =>
        each.kind === "update" && each.moveTo ? [each.path, each.moveTo] : [each.path],
      );
      const paths = [...new Set(named.map((path) => absolutePath(path, host.places)))];
      const title = oneLine(`patch ${paths.map((path) => shownPath(path, host.places)).join(", ")}`, 200);
      const kept = operations.flatMap((each) => (each.kind === "delete" ? [] : absolutePath(each.path, host.places)));
      const writes = [...new Set([...paths, ...kept.flatMap((path) => namesSharingChange(path, host))])];
      return { kind: "edit", title, writes, preview: async () => (await planPatch(operations, host)).map(previewOf) };
    },
    async run({ patch }, context) {
      const operations = parsePatch(patch);
      const plans = await planPatch(operations, host, context.signal);
      // Deleting a file and adding it again overwrites it, so it gets the same check as `write`.
      const added = new Set(
        operations.flatMap(({ kind, path }) => (kind === "add" ? absolutePath(path, host.places) : [])),
      );
      refuseUnseen(
        plans.filter(({ path }) => added.has(path)),
        host,
        context,
      );
      const { details, notes } = await commit(plans, host, context);
      const verb = ({ before, after }: PlannedChange): string => (after ? (before ? "Updated" : "Added") : "Deleted");
      const lines = plans.map((plan) => `${verb(plan)} ${shownPath(plan.path, host.places)}${plan.remark ?? ""}`);
      return { content: lines.join("\n") + notes, details };
    },
  });
}

/** Applies the whole patch in memory. Each operation sees the result of those before it. */
async function planPatch(operations: Operation[], host: ToolHost, signal?: AbortSignal): Promise<PlannedChange[]> {
  const pause = pacer(signal);
  const plans = new Map<string, PlannedChange>();

  async function planFor(given: string): Promise<PlannedChange> {
    const path = absolutePath(given, host.places);
    const real = realPath(path);
    const known = plans.get(real);
    if (known && known.path !== path)
      throw new Error(`${given} is the same file as ${known.path}. Use one name for it`);
    if (known) return known;
    const before = await loadBytes(path, host);
    const plan = { path, before, after: before, mode: fileStats(path)?.mode };
    plans.set(real, plan);
    return plan;
  }

  async function create(path: string, { after, remark }: NewContent, mode?: number): Promise<void> {
    const plan = await planFor(path);
    if (plan.after) throw new Error(`${path} exists already. Update it, or delete it first`);
    Object.assign(plan, { after, remark, mode });
  }

  for (const operation of operations) {
    await pause();
    if (operation.kind === "add") {
      await create(operation.path, { after: Buffer.from(operation.lines.map((line) => `${line}\n`).join("")) });
      continue;
    }
    const plan = await planFor(operation.path);
    if (!plan.after) throw new Error(missingFile(plan.path, host));
    const updated = operation.kind === "update" && (await update(plan.path, plan.after, operation.hunks, host, pause));
    plan.after = undefined;
    if (updated) await create(operation.moveTo ?? operation.path, updated, plan.mode);
  }
  return [...plans.values()].filter(({ before, after }) => before || after);
}

type NewContent = Pick<PlannedChange, "after" | "remark">;

async function update(
  path: string,
  bytes: Uint8Array,
  hunks: Hunk[],
  host: ToolHost,
  pause: Pacer,
): Promise<NewContent> {
  if (!hunks.length) return { after: bytes };
  const file = editable(path, bytes, host);
  const { hunkSplices } = await import("./patch-hunks.ts");
  try {
    return {
      after: await spliceBytes(bytes, file, await hunkSplices(file.text, hunks, pause)),
      remark: guessNote(file.guess),
    };
  } catch (error) {
    throw new Error(`${shownPath(path, host.places)}: ${messageOf(error)}`);
  }
}
