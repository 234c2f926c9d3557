import { diskFiles } from "../../host/files.ts";
import type { Tool } from "../../loop/tool.ts";
import { memoryTool } from "../../sources/memory/tool.ts";
import { noteTool } from "../../tools/note.ts";
import { recallTool } from "../../tools/recall.ts";
import { workspaceTools } from "../../tools/workspace-tools.ts";
import { toTool } from "../extensions/tool.ts";
import { delegateTool } from "../subagents/tool.ts";
import type { LiveSession } from "./session.ts";

export const BUILT_IN_TOOLS = [
  "read",
  "write",
  "edit",
  "apply_patch",
  "search",
  "bash",
  "recall",
  "note",
  "memory",
  "delegate",
];

/** The `source` of tools that a program passed in. */
export const PROGRAM = "the program";

/** The tools that are weft's own or the program's, in the order that is sent. They last as long as the model does. */
export function ownTools(session: LiveSession): Tool[] {
  const { places, options, log, store, processes, safety } = session;
  const builtIn = [
    ...workspaceTools({
      places: session.placesForChildren,
      files: options.files ?? diskFiles,
      processes,
      wrap: safety.wrap,
      withheldIn: safety.withheldIn,
      ignores: (path) => session.resources.ignores(path),
      patch: session.model.prefersPatch === true,
    }),
    recallTool({ log, store, workspace: places.workspace }),
    noteTool(),
    memoryTool(session.memory),
    delegateTool(session),
  ];
  const custom = (options.tools ?? []).map((tool) => toTool(tool, PROGRAM));
  const offered = builtIn.filter(
    ({ name }) => (options.builtInTools ?? BUILT_IN_TOOLS).includes(name) && !custom.some((tool) => tool.name === name),
  );
  return [...offered, ...custom];
}
