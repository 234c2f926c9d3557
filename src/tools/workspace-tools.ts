import type { Tool } from "../loop/tool.ts";
import { applyPatchTool } from "./apply-patch.ts";
import { bashTool } from "./bash.ts";
import { editTool } from "./edit.ts";
import { readTool } from "./read.ts";
import { searchTool } from "./search.ts";
import type { Workbench } from "./workbench.ts";
import { writeTool } from "./write.ts";

/** `patch` offers `apply_patch` in place of `edit`, for models that were trained on it. Both can always be called. */
export function workspaceTools({ patch, ...bench }: Workbench & { patch: boolean }): Tool[] {
  return [
    readTool(bench),
    writeTool(bench),
    { ...editTool(bench), hidden: patch },
    { ...applyPatchTool(bench), hidden: !patch },
    searchTool(bench),
    bashTool(bench),
  ];
}
