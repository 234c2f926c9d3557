export const SUBCOMMANDS = {
  context: { usage: "context [prompt]", help: "Show what the next request would hold. Calls no model" },
  replay: { usage: "replay [FILE...]", help: "Show what your sessions of any agent cost, and what weft would have" },
  eval: { usage: "eval SUITE", help: "Run a suite of tasks, such as builtin; also eval add, verify and merge" },
  acp: { usage: "acp", help: "Serve an editor, over the Agent Client Protocol" },
  sessions: { usage: "sessions", help: "List this folder's sessions" },
  models: { usage: "models", help: "List the models that can be used, and why" },
  auth: { usage: "auth PROVIDER", help: "Save a key, typed or piped in; auth chatgpt signs in to a plan" },
} as const;

export type Subcommand = keyof typeof SUBCOMMANDS;

/** `value` names the flag's argument. A flag with no `only` applies to every command that opens a session. */
type Flag = { group: string; help: string; short?: string; value?: string; only?: readonly (Subcommand | "run")[] };

/** The command line is a contract: add to it, and change nothing. */
const FLAGS = {
  print: { group: "Running", short: "-p", only: ["run"], help: "Do one task and print the answer" },
  prompt: { group: "Running", value: "TEXT", only: ["run"], help: "The same, with the prompt as its value" },
  output: { group: "Running", value: "text|json", only: ["run"], help: "With -p: the answer, or events, one a line" },

  model: { group: "Model", value: "PROVIDER/ID", help: "The model; weft models lists them" },
  local: { group: "Model", help: "Download and run the embedded model, without asking" },
  "base-url": { group: "Model", value: "URL", help: "Any OpenAI-compatible server" },
  thinking: { group: "Model", value: "LEVEL", help: "off, minimal, low, medium, high, xhigh or max" },
  "context-window": { group: "Model", value: "N", help: "The model's window, in tokens" },
  "max-cost": { group: "Model", value: "USD", help: "Stop a prompt once it has cost this much" },
  "max-steps": { group: "Model", value: "N", help: "Stop a prompt after this many model calls" },
  "no-browser": { group: "Model", only: ["auth"], help: "auth chatgpt: only print the address to sign in at" },
  logout: { group: "Model", only: ["auth"], help: "auth: remove the saved key or sign-in" },

  continue: { group: "Session", short: "-c", help: "Go on with this folder's newest session" },
  resume: { group: "Session", short: "-r", only: ["run"], help: "Choose a session to go on with" },
  session: {
    group: "Session",
    value: "ID|FILE",
    help: "Go on with this session: weft's, pi's, Claude Code's or Codex's",
  },
  fork: { group: "Session", value: "ID|FILE", help: "Go on in a copy of this session" },
  "no-session": { group: "Session", help: "Save nothing" },

  system: { group: "Context", value: "TEXT|@FILE", help: "Replace weft's role and general rules" },
  "append-system": { group: "Context", value: "TEXT|@FILE", help: "Add to them; may be repeated" },
  instructions: { group: "Context", value: "TEXT|@FILE", help: "Task rules for this session; may be repeated" },
  workspace: { group: "Context", value: "DIR", help: "The folder to work in" },
  "workspace-description": { group: "Context", value: "TEXT|@FILE", help: "Tell the model what the workspace is" },
  settings: {
    group: "Context",
    value: "FILE",
    help: "Settings that win over yours and the project's; may be repeated",
  },
  "mcp-config": { group: "Context", value: "FILE", help: "More MCP servers, as in .mcp.json; may be repeated" },
  "no-context-files": { group: "Context", short: "-nc", help: "Leave out instruction files, rules and memory" },
  policy: { group: "Context", value: "NAME", help: "When to rebuild: balanced, frugal or full" },
  schema: { group: "Context", value: "FILE", help: "With -p: answer in JSON that fits this JSON Schema" },
  examples: { group: "Context", value: "FILE", help: "Input and output pairs, as examples" },
  prefill: { group: "Context", value: "TEXT", help: "With -p: start the answer with this" },

  approval: { group: "Safety", value: "MODE", help: "Ask about: always (every change), risky (default) or never" },
  allow: { group: "Safety", value: "RULE", help: "Do not ask about this, such as 'bash(npm test *)'; may be repeated" },
  deny: { group: "Safety", value: "RULE", help: "Refuse this, such as 'read(.env)'; may be repeated" },
  "no-sandbox": { group: "Safety", help: "Run shell commands outside the sandbox" },
  plan: { group: "Safety", help: "Change nothing until you accept a plan" },
  "read-only": { group: "Safety", help: "Change nothing" },
  "add-dir": { group: "Safety", value: "DIR", help: "Work in this folder too; may be repeated" },
  "allow-outside-workspace": { group: "Safety", help: "Let file tools leave the workspace" },
  trust: { group: "Safety", help: "For this run, use the project's and other agents' settings, hooks and servers" },
  "untrusted-input": { group: "Safety", help: "With -p: treat the prompt itself as a stranger's text" },

  json: { group: "Reports", only: ["context", "replay", "eval", "sessions", "models"], help: "Print JSON" },
  raw: { group: "Reports", only: ["context"], help: "context: print the request itself" },
  request: { group: "Reports", value: "N", only: ["context"], help: "context: a past request, from 1, or last" },
  diff: { group: "Reports", only: ["context"], help: "context: what changed from the request before" },
  check: {
    group: "Reports",
    only: ["context", "models"],
    help: "context: look for causes of odd behaviour; models: try the model",
  },
  html: {
    group: "Reports",
    value: "FILE",
    only: ["context", "eval", "replay", "sessions"],
    help: "Write the report as one web page; sessions: what all of them cost",
  },
  all: {
    group: "Reports",
    only: ["context", "sessions"],
    help: "context: list every message; sessions: of every folder",
  },

  since: {
    group: "Replay",
    value: "DATE",
    only: ["replay", "sessions"],
    help: "With no file, or sessions --html: only sessions used since then",
  },
  prices: { group: "Replay", value: "IN,OUT,READ,WRITE", only: ["replay"], help: "Dollars per million tokens" },
  "no-idle": { group: "Replay", only: ["replay"], help: "Let the cache outlast every pause" },
  "no-thinking": { group: "Replay", only: ["replay"], help: "Leave the recorded reasoning out" },
  "no-calibration": { group: "Replay", only: ["replay"], help: "Estimate the bare text, ignoring the recorded counts" },

  task: { group: "Evals", value: "NAME", only: ["eval"], help: "Only this task; may be a glob, or repeated" },
  variants: {
    group: "Evals",
    value: "FILE",
    only: ["eval"],
    help: "Variants to compare. So are several values of --model or --policy",
  },
  repeats: { group: "Evals", value: "N", only: ["eval"], help: "Run each task this many times" },
  concurrency: { group: "Evals", value: "N", only: ["eval"], help: "Run this many trials at once" },
  timeout: { group: "Evals", value: "SECONDS", only: ["eval"], help: "Stop a trial after this long" },
  "max-output": { group: "Evals", value: "N", only: ["eval"], help: "Cut a reply off at this many tokens" },
  shard: { group: "Evals", value: "I/N", only: ["eval"], help: "Run one part of N; weft eval merge RUN... joins them" },
  out: { group: "Evals", value: "DIR", only: ["eval"], help: "Keep the run here, or go on with the one that is here" },
  baseline: { group: "Evals", value: "RUN", only: ["eval"], help: "Fail on a regression against this saved run" },
  gate: { group: "Evals", value: "METRIC[=N%]", only: ["eval"], help: "What may not regress; by default, passed" },

  help: { group: "About", short: "-h", help: "Show this text" },
  version: { group: "About", short: "-v", help: "Show the version" },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

export function flagNamed(name: FlagName): Flag {
  return FLAGS[name];
}

export const FLAG_NAMES = Object.keys(FLAGS).filter((name): name is FlagName => name in FLAGS);
