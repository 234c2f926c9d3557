import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { noteResult } from "../../src/context/rebuild/ledger.ts";
import { seenTexts } from "../../src/context/seen-texts.ts";
import { emptyTally } from "../../src/context/tally.ts";
import { diskFiles } from "../../src/host/files.ts";
import { readIgnores } from "../../src/host/ignore-file.ts";
import { createProcesses } from "../../src/host/process/processes.ts";
import { textContent, textOf } from "../../src/model/messages.ts";
import { workspaceTools } from "../../src/tools/workspace-tools.ts";
import { scratch } from "../support/scratch.ts";

/** The working tools in a scratch folder, called as the loop calls them. */
export async function toolbox(content: Record<string, string | Uint8Array> = {}, overrides = {}) {
  const root = scratch(content);
  const processes = createProcesses();
  onTestFinished(() => processes.close());
  const env = { PATH: process.env.PATH, HOME: root };
  const places = { workspace: root, userHome: root, weftHome: root, piHome: root, env };
  const ignores = await readIgnores([root]);
  const wrap = async (launch) => launch;
  const tools = workspaceTools({ places, files: diskFiles, processes, wrap, ignores, patch: false, ...overrides });
  const saved: Buffer[] = [];
  const put = async (bytes) => String(saved.push(Buffer.from(bytes)) - 1);
  const blobs = {
    put,
    stream(chunks: Uint8Array[] = []) {
      return { write: (bytes) => chunks.push(bytes), end: () => put(Buffer.concat(chunks)) };
    },
  };
  const tally = emptyTally();
  const items = [];

  function prepare(name, input) {
    const tool = tools.find((candidate) => candidate.name === name);
    const parsed = tool.parse(input);
    if (parsed.problems) throw new Error(parsed.problems.map(({ message }) => message).join("; "));
    return { tool, args: parsed.value, intent: tool.describe(parsed.value) };
  }

  async function call(name, input, context = {}) {
    try {
      const { tool, args } = prepare(name, input);
      const signal = new AbortController().signal;
      const base = {
        callId: "c1",
        signal,
        tally,
        seenTexts: () => seenTexts(items),
        roomTokens: 100_000,
        blobs,
        onOutput() {},
      };
      const output = await tool.run(args, { ...base, ...context });
      const content = typeof output.content === "string" ? textContent(output.content) : output.content;
      items.push({ entry: { type: "message", message: { role: "toolResult", content, details: output.details } } });
      noteResult(
        tally.ledger,
        { id: "c1", label: name, files: output.details?.files },
        { content: [], isError: false },
      );
      return {
        isError: false,
        ...output,
        text: textOf(content),
      };
    } catch (error) {
      return { isError: true, text: error.message };
    }
  }

  const bytes = (path) => readFileSync(join(root, path));
  return {
    root,
    tools,
    processes,
    saved,
    call,
    bytes,
    text: (path) => String(bytes(path)),
    intent: (name, input) => prepare(name, input).intent,
  };
}
