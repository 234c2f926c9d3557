import type { Intent, Tool, ToolContext, ToolOutput } from "../loop/tool.ts";
import { applyPatchTool } from "./edit/apply-patch.ts";
import { editTool } from "./edit/edit.ts";
import { writeTool } from "./edit/write.ts";
import { requireWorkspace, type ToolHost } from "./host.ts";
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
  ].map((tool: Tool) => needingWorkspace(tool, host));
}

/** It is checked twice, since an approval may take any time. Background processes can still be stopped without it. */
function needingWorkspace(tool: Tool, host: ToolHost): Tool {
  return {
    ...tool,
    describe(args: unknown): Intent {
      const intent = tool.describe(args);
      if (intent.kind !== "think") requireWorkspace(host);
      return intent;
    },
    async run(args: unknown, context: ToolContext): Promise<ToolOutput> {
      if (tool.name !== "bash") requireWorkspace(host);
      return tool.run(args, context);
    },
  };
}
