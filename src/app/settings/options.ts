import type { CacheWarming, CompactionOptions } from "../../context/budget.ts";
import type { Files } from "../../host/files.ts";
import type { Store } from "../../host/sessions/handle.ts";
import type { SessionStore } from "../../log/store.ts";
import type { AskUser } from "../../loop/ask.ts";
import type { Approve } from "../../loop/guard.ts";
import type { McpServers } from "../../mcp/config.ts";
import type { ThinkingLevel } from "../../model/model.ts";
import type { Provider } from "../../model/provider.ts";
import type { CustomTool } from "../extensions/tool.ts";

export const APPROVAL_MODES = ["always", "risky", "never"] as const;
export type ApprovalMode = (typeof APPROVAL_MODES)[number];

/** Each option overrides the setting of the same meaning. */
export type AgentOptions = {
  /** `provider/id`, or a provider of your own. By default the session's last model, else the first that is set up. */
  model?: string | Provider;
  /** An OpenAI-compatible server. */
  baseUrl?: string;
  /** Run the embedded model, downloading it if need be. */
  local?: boolean;
  contextWindow?: number;
  thinking?: ThinkingLevel;

  /** The folder to work in. By default the process's own. */
  workspace?: string;
  /** More folders to work in, beside the workspace. */
  additionalDirectories?: readonly string[];
  /** Replaces weft's role and general rules. */
  systemPrompt?: string;
  appendSystemPrompt?: string;
  /** Task rules for the whole session. */
  instructions?: string;
  workspaceDescription?: string;
  /** False gives a bare prompt: the role and `instructions`, and nothing about the workspace or from its files. */
  prependWorkspaceInstructions?: boolean;
  /** False leaves out instruction files, rules and memory. */
  contextFiles?: boolean;
  skillDirectories?: readonly string[];

  /** Tools beside the built-in ones. */
  tools?: readonly CustomTool[];
  mcpServers?: McpServers;
  /** Files of more MCP servers, in the form of `.mcp.json`. They need no trust. */
  mcpConfig?: string | readonly string[];
  /** `model` names a cheaper model to write the summaries. */
  compaction?: CompactionOptions & { model?: string };
  /** When the prompt cache may be kept alive. Unless this is `idle`, nothing is spent between a program's prompts. */
  cacheWarming?: CacheWarming;
  /** Limits on each prompt, in model calls and in dollars. */
  maxSteps?: number;
  maxCost?: number;

  /** Asked about whatever needs a yes. Without it, such a call is refused. */
  approve?: Approve;
  approval?: ApprovalMode;
  /** Permission rules, such as `bash(npm test *)`, beside those of the settings. A deny rule wins over any other. */
  allow?: readonly string[];
  deny?: readonly string[];
  sandbox?: boolean;
  readOnly?: boolean;
  /** Turns plan mode on or off: the model only reads, and answers with a plan. By default the session's last mode. */
  plan?: boolean;
  allowOutsideWorkspace?: boolean;
  /** Load the project's settings, extensions and MCP servers, even if the user has not trusted the folder. */
  trust?: boolean;

  /** Files of settings that win over the user's and the project's. They need no trust. */
  settings?: string | readonly string[];
  /** Where sessions are kept. By default in files under the weft home. */
  store?: Store;
  /** Stands in for the process's environment: keys, `HOME`, `WEFT_HOME`, and what commands inherit. */
  env?: Readonly<Record<string, string | undefined>>;
};

/** What weft's own front ends may set besides. None of it is exported. */
export type HostOptions = Omit<AgentOptions, "store"> & {
  store?: SessionStore;
  /** Puts a question other than an approval to the user. Without it, such a question goes unanswered. */
  ask?: AskUser;
  /** The real paths of the folders that `/add-dir` has opened. */
  addedFolders?: readonly string[];
  /** A person can answer any question at once, so the model is offered the `ask` tool. */
  answersQuestions?: boolean;
  /** Few-shot examples, as text. */
  examples?: string;
  /** Stands in for the disk, as an editor's buffers do. */
  files?: Files;
  /** Only look: no model is reached and no key is needed. */
  offline?: boolean;
  /** A person is there and may send another prompt, so the cache is worth keeping between prompts. */
  attended?: boolean;
  /** False keeps the workspace out of the history. */
  history?: false;
  /** The built-in tools to offer, when not all. */
  builtInTools?: readonly string[];
};
