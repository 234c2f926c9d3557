import { spawn } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { onTestFinished } from "vitest";
import { CLI, type stage } from "../../support/command.ts";

type Stage = Awaited<ReturnType<typeof stage>>;

export const FS = { fs: { readTextFile: true, writeTextFile: true } };

/** A reply that starts, and never ends. */
export const endless = {
  raw(response) {
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content: "Working" } }] })}\n\n`);
  },
};

/**
 * The official client on the built command. As in Zed, a buffer has no BOM or CR, both come back when it is saved,
 * and it is not reloaded unless a test deletes it from `buffers`.
 */
export async function startEditor(
  { workspace, env }: Stage,
  { args = ["--no-sandbox"], capabilities = {} as acp.ClientCapabilities, verbatim = false } = {},
) {
  const child = spawn(process.execPath, [CLI, "acp", ...args], {
    cwd: env.HOME,
    env: { ...env, WEFT_LOCAL_SERVERS: "" },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = new Promise((resolve) => child.on("close", resolve));
  const raw: Buffer[] = [];
  let stderr = "";
  child.stderr.on("data", (data) => (stderr += data));
  const input = Readable.from(child.stdout.map((data) => raw.push(data) && data));

  const editor = {
    questions: [] as acp.RequestPermissionRequest[],
    answer: (): string | Promise<string> => "once",
    forms: [] as acp.CreateElicitationRequest[],
    formAnswers: [] as acp.CreateElicitationResponse[],
    buffers: new Map<string, string>(),
    writes: [] as string[],
    refusesWrites: false,
  };
  const { agent } = acp
    .client()
    .onNotification("session/update", () => {})
    .onRequest("session/request_permission", async ({ params }) => {
      editor.questions.push(params);
      return { outcome: { outcome: "selected", optionId: await editor.answer() } };
    })
    .onRequest("elicitation/create", ({ params }) => {
      editor.forms.push(params);
      return editor.formAnswers.shift() ?? { action: "decline" };
    })
    .onRequest("fs/read_text_file", ({ params: { path } }) => {
      const text = editor.buffers.get(path) ?? readFileSync(path, "utf8");
      editor.buffers.set(path, verbatim ? text : text.replace(/^\ufeff|\r/g, ""));
      return { content: editor.buffers.get(path) };
    })
    .onRequest("fs/write_text_file", ({ params: { path, content } }) => {
      if (editor.refusesWrites) throw new acp.RequestError(-32603, "The user rejected the edit");
      const old = !verbatim && existsSync(path) ? readFileSync(path, "utf8") : "";
      const bom = old.startsWith("\ufeff") ? "\ufeff" : "";
      writeFileSync(path, bom + (old.includes("\r\n") ? content.replaceAll("\n", "\r\n") : content));
      editor.buffers.set(path, content);
      editor.writes.push(path);
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(input)));
  const initialized = await agent.request("initialize", { protocolVersion: 1, clientCapabilities: capabilities });

  const stdout = () => Buffer.concat(raw).toString();
  /** Every whole line that the command has written, in its order. */
  const messages = () =>
    stdout()
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const updates = (kind?: string, id?: string) =>
    messages()
      .filter(({ method, params }) => method === "session/update" && (!id || params.sessionId === id))
      .map(({ params }) => params.update)
      .filter(({ sessionUpdate }) => !kind || sessionUpdate === kind);
  return Object.assign(editor, {
    child,
    agent,
    initialized,
    stdout,
    stderr: () => stderr,
    messages,
    updates,
    said: (id?: string) =>
      updates("agent_message_chunk", id)
        .map(({ content }) => content.text)
        .join(""),
    open: async (more = {}) =>
      (await agent.request("session/new", { cwd: workspace, mcpServers: [], ...more })).sessionId,
    load: (sessionId: string) => agent.request("session/load", { sessionId, cwd: workspace, mcpServers: [] }),
    prompt: (sessionId: string, prompt: string | acp.ContentBlock[]) =>
      agent.request("session/prompt", {
        sessionId,
        prompt: typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
      }),
    cancel: (sessionId: string) => agent.notify("session/cancel", { sessionId }),
    quit() {
      child.stdin.end();
      return exited;
    },
  });
}
