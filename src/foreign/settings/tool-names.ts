/** Claude Code's tools, in lower case, and the tools of weft's that do their work. */
const COUNTERPARTS = new Map(
  Object.entries({
    bash: ["bash"],
    read: ["read"],
    ls: ["read"],
    notebookread: ["read"],
    write: ["write", "apply_patch"],
    edit: ["edit", "apply_patch"],
    multiedit: ["edit", "apply_patch"],
    grep: ["search"],
    glob: ["search"],
    webfetch: ["fetch"],
    agent: ["delegate"],
    task: ["delegate"],
  }),
);

/** Claude Code's tools that weft lacks. A rule for one of them has nothing to guard. */
const LACKING =
  /^(websearch|todo(read|write)|task[a-z]+|bashoutput|kill(bash|shell)|(enter|exit)(planmode|worktree)|askuserquestion|slashcommand|skill|notebookedit|powershell|lsp|monitor|(tool|mcp)search|cron[a-z]+|team[a-z]+|sendmessage|(list|read)mcpresources?(tool)?)$/;

/** weft's names for a tool of Claude Code's: none if weft lacks it, and undefined if the name is not known. */
export function weftTools(name: string): string[] | undefined {
  const lower = name.toLowerCase();
  return COUNTERPARTS.get(lower) ?? (LACKING.test(lower) ? [] : undefined);
}

/** weft's names for the tools that a pattern such as `Web*` covers. */
export function weftToolsLike(pattern: string): string[] {
  const matcher = new RegExp(`^${pattern.replaceAll(".", "\\.").replace(/\*+/g, ".*")}$`, "i");
  return [...new Set([...COUNTERPARTS].flatMap(([name, tools]) => (matcher.test(name) ? tools : [])))];
}
