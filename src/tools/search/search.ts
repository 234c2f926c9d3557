import * as z from "zod/mini";
import { shownPath } from "../../host/paths.ts";
import { defineTool, type Tool } from "../../loop/tool.ts";
import { oneLine } from "../../text/strings.ts";
import { PATH_ALIASES, withAliases } from "../aliases.ts";
import { absolutePath, type ToolHost } from "../host.ts";
import type { SearchArgs } from "./modes.ts";

const MODES =
  "text (default): lines that match the regex pattern. files: paths that match pattern, a glob or part of a name. " +
  "outline: what a file or folder declares. definition: the code of the symbol named pattern";

const schema = z.object({
  pattern: z.optional(z.string()),
  mode: z.optional(z.enum(["text", "files", "outline", "definition"]).check(z.describe(MODES))),
  path: z.optional(z.string().check(z.describe("File or folder; default the workspace"))),
  glob: z.optional(z.string().check(z.describe("Only such files, like *.ts"))),
  context: z.optional(z.int().check(z.describe("Lines around each match"))),
});

const ALIASES = { ...PATH_ALIASES, query: "pattern", include: "glob", "-C": "context" };

/** Lines are always numbered and shown with their text, so asking for that as other agents do changes nothing. */
function withOurNames(input: Record<string, unknown>): Record<string, unknown> {
  const args = withAliases(input, ALIASES);
  if (args["-n"] === true) delete args["-n"];
  if (args.output_mode === "content") delete args.output_mode;
  return args;
}

export function searchTool(host: ToolHost): Tool<SearchArgs> {
  return defineTool({
    name: "search",
    description: "Find text, files or code, skipping what git ignores. A lower-case pattern matches any case.",
    schema,
    repair: withOurNames,
    describe({ pattern, mode, path: given = ".", glob }) {
      const path = absolutePath(given, host.places);
      const where = path === host.places.workspace ? "" : `in ${shownPath(path, host.places)}`;
      const words = ["search", mode !== "text" && mode, pattern, where, glob && `(${glob})`];
      return { kind: "search", title: oneLine(words.filter(Boolean).join(" "), 200), reads: [path] };
    },
    async run(args, context) {
      const { runSearch } = await import("./modes.ts");
      return { content: await runSearch(args, host, context) };
    },
  });
}
