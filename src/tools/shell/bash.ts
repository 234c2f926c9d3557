import * as z from "zod/mini";
import { slashed } from "../../host/paths.ts";
import { shellQuoted } from "../../host/process/shell.ts";
import { defineTool, type Intent, type Tool } from "../../loop/tool.ts";
import { commandLine, oneLine } from "../../text/strings.ts";
import { withAliases } from "../aliases.ts";
import { absolutePath, type ToolHost } from "../host.ts";
import type { ShellRequest } from "./requests.ts";

const DEFAULT_TIMEOUT = 600;
const ALIASES = { cmd: "command", input: "command", cwd: "workdir", run_in_background: "background" };

const schema = z.object({
  command: z.optional(z.string()),
  timeout: z.optional(z.number().check(z.describe(`Seconds, default ${DEFAULT_TIMEOUT}`))),
  action: z.optional(
    z
      .enum(["start", "status", "logs", "write", "stop"])
      .check(
        z.describe(
          "Only for servers and watchers. start runs command in the background and gives an id. " +
            "The others take that id; write sends command as a line of input",
        ),
      ),
  ),
  id: z.optional(z.string()),
  unsandboxed: z.optional(
    z.boolean().check(z.describe("Ask to run outside the sandbox, after it blocked the command")),
  ),
});

type BashArgs = z.infer<typeof schema>;

export function bashTool(host: ToolHost): Tool<BashArgs> {
  return defineTool({
    name: "bash",
    description:
      "Run a shell command in the workspace and get its output. Each call is a new shell with no input. " +
      "Long output keeps its start and end.",
    schema,
    repair(input) {
      const { id, background, ...rest } = withWorkdir(withAliases(input, ALIASES), host);
      const action = String(background) === "true" ? "start" : undefined;
      return { action, ...rest, id: typeof id === "number" ? String(id) : id };
    },
    describe: (args) => intentOf(requestOf(args), host),
    async run(args, context) {
      const { runShellRequest } = await import("./requests.ts");
      return runShellRequest(requestOf(args), host, context);
    },
  });
}

/** Other agents' shell tools take a working folder. Ignoring it would run the command in the wrong one. */
function withWorkdir({ workdir, ...rest }: Record<string, unknown>, { places }: ToolHost): Record<string, unknown> {
  if (typeof workdir !== "string" || typeof rest.command !== "string" || rest.action === "write") return rest;
  const folder = absolutePath(workdir, places);
  if (folder === places.workspace) return rest;
  return { ...rest, command: `cd ${shellQuoted(slashed(folder))} || exit\n${rest.command}` };
}

function requestOf({ command, timeout, action, id, unsandboxed = false }: BashArgs): ShellRequest {
  if (action === "write" && id) return { action, id, input: command ?? "" };
  if ((action === "logs" || action === "stop") && id) return { action, id };
  if (action === "status" && (id || !command)) return { action };
  if (action && action !== "start") throw new Error(`action ${action} needs an id. To run a command, leave action out`);
  if (!command?.trim()) throw new Error("command is missing");
  if (command.includes("\0")) throw new Error("command holds a NUL character. Write it as an escape");
  return { action: action ?? "run", command, unsandboxed, timeout: timeout && timeout > 0 ? timeout : DEFAULT_TIMEOUT };
}

function intentOf(request: ShellRequest, { processes }: ToolHost): Intent {
  switch (request.action) {
    case "run":
    case "start": {
      const { command, unsandboxed } = request;
      const title = `${request.action === "run" ? "$" : "start"} ${commandLine(command, 200)}`;
      return { kind: "execute", title, command, ...(unsandboxed && { unsandboxed }) };
    }
    case "write": {
      // The process may be a shell, so its input needs the same permission as a command, in or out of the sandbox.
      const unsandboxed = processes.get(request.id).unsandboxed;
      const title = `send to ${request.id}: ${oneLine(request.input, 200)}`;
      return { kind: "execute", title, command: request.input, isInput: true, ...(unsandboxed && { unsandboxed }) };
    }
    case "status":
      return { kind: "think", title: "list background processes" };
    default:
      return { kind: "think", title: `${request.action} ${request.id}` };
  }
}
