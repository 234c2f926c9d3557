import type { Tool } from "../loop/tool.ts";
import { applyPatchTool } from "./edit/apply-patch.ts";
import { editTool } from "./edit/edit.ts";
import { writeTool } from "./edit/write.ts";
import type { ToolHost } from "./host.ts";
import { readTool } from "./read/read.ts";
import { searchTool } from "./search/search.ts";
import { bashTool } from "./shell/bash.ts";

/** `patch` offers `apply_patch` in place of `edit`, for models that were trained on it. Both can always be called. */
export function workspaceTools({ patch, ...host }: ToolHost & { patch: boolean }): Tool[] {
  return [
    readTool(host),
    writeTool(host),
    { ...editTool(host), hidden: patch },
    { ...applyPatchTool(host), hidden: !patch },
    searchTool(host),
    bashTool(host),
  ];
}
