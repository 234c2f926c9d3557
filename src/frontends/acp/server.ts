import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import * as acp from "@agentclientprotocol/sdk";
import { createHost } from "../../app/session/host.ts";
import type { HostOptions } from "../../app/settings/options.ts";
import { UsageError } from "../../parse/parse.ts";
import { MissingCredentials } from "../../providers/endpoint.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import type { Arguments } from "../arguments.ts";
import { versionText } from "../help.ts";
import { agentOptions } from "../options.ts";
import { authenticateEditor, authMethods } from "./auth.ts";
import { Conversation } from "./conversation.ts";
import type { Client } from "./editor.ts";

const PAGE = 100;
const MOST_OPEN = 200;
/** Room for the largest prompt that a session takes, so that one over it is refused with the connection kept. */
const MOST_MESSAGE_BYTES = 128 * 1024 * 1024;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

type Opening = Pick<acp.ResumeSessionRequest, "cwd" | "mcpServers" | "additionalDirectories">;

/** Serves one editor on stdin and `output`, until it goes. */
export async function serve(args: Arguments, output: WritableStream<Uint8Array>): Promise<void> {
  const options = await agentOptions(args);
  const save = !args.flags.has("no-session");
  /** Each id is entered as soon as it is asked for, so that a second request cannot open the same session again. */
  const conversations = new Map<string, Promise<Conversation>>();
  let capabilities: acp.ClientCapabilities = {};

  function open(
    { cwd, mcpServers = [], additionalDirectories: roots = [] }: Opening,
    resume?: string,
  ): Promise<Conversation> {
    if (conversations.size >= MOST_OPEN) throw new UsageError(`${MOST_OPEN} sessions are open. Close one first`);
    const client: Client = { peer: connection.client, capabilities };
    const additionalDirectories = [
      ...(options.additionalDirectories ?? []),
      ...roots.map((path) => absolute(path, "Each of additionalDirectories")),
    ];
    const here = { ...options, workspace: absolute(cwd), additionalDirectories, mcpServers: serversOf(mcpServers) };
    return Conversation.open(client, here, { resume, save });
  }

  async function create(params: acp.NewSessionRequest): Promise<acp.NewSessionResponse> {
    const conversation = await open(params);
    conversations.set(conversation.id, Promise.resolve(conversation));
    return { sessionId: conversation.id, ...(await conversation.sessionResponse()) };
  }

  function reopen(params: acp.ResumeSessionRequest): Promise<Conversation> {
    const { sessionId, cwd } = params;
    const live = conversations.get(sessionId);
    if (live) return live;
    // The store would also take the start of an id, or a path, and so give one session a second name.
    const agent = createHost({ workspace: absolute(cwd) });
    const saved = (all: boolean): boolean => agent.sessions({ all }).some(({ id }) => id === sessionId);
    if (!saved(false) && !saved(true)) throw acp.RequestError.resourceNotFound(sessionId);
    const opening = open(params, sessionId);
    conversations.set(sessionId, opening);
    opening.catch(() => conversations.delete(sessionId));
    return opening;
  }

  function live({ sessionId }: { sessionId: string }): Promise<Conversation> {
    return conversations.get(sessionId) ?? Promise.reject(acp.RequestError.resourceNotFound(sessionId));
  }

  async function close({ sessionId }: acp.CloseSessionRequest): Promise<void> {
    await (await live({ sessionId })).close();
    conversations.delete(sessionId);
  }

  const connection: acp.AgentConnection = acp
    .agent({ name: "weft" })
    .onRequest("initialize", ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return { ...description(), authMethods: authMethods(capabilities) };
    })
    .onRequest("authenticate", ({ params, signal }) => answer(() => authenticateEditor(params, signal)))
    .onRequest("session/new", ({ params }) => answer(() => create(params)))
    .onRequest("session/load", ({ params }) => answer(async () => (await reopen(params)).load()))
    .onRequest("session/resume", ({ params }) => answer(async () => (await reopen(params)).sessionResponse()))
    .onRequest("session/list", ({ params }) => answer(async () => list(params)))
    .onRequest("session/close", ({ params }) => answer(() => close(params)))
    .onRequest("session/prompt", ({ params, signal }) =>
      answer(async () => (await live(params)).prompt(params.prompt, signal)),
    )
    .onRequest("session/set_mode", ({ params }) =>
      answer(async () => void (await (await live(params)).configure("mode", params.modeId))),
    )
    .onRequest("session/set_config_option", ({ params }) =>
      answer(async () => (await live(params)).configure(params.configId, String(params.value))),
    )
    .onNotification("session/cancel", async ({ params }) =>
      (await conversations.get(params.sessionId)?.catch(() => undefined))?.cancel(),
    )
    .connect(acp.ndJsonStream(output, stdin(), { maxMessageBytes: MOST_MESSAGE_BYTES }));

  for (const signal of SIGNALS) process.once(signal, () => connection.close());
  await connection.closed;
  await Promise.allSettled([...conversations.values()].map(async (conversation) => (await conversation).close()));
  process.stdin.destroy();
  if (connection.signal.reason instanceof acp.MessageTooLargeError) throw connection.signal.reason;
}

function stdin(): ReadableStream<Uint8Array> {
  const chunks = process.stdin[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
}

function description(): acp.InitializeResponse {
  return {
    protocolVersion: acp.PROTOCOL_VERSION,
    agentInfo: { name: "weft", version: versionText() },
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, embeddedContext: true },
      mcpCapabilities: { http: true, sse: true },
      sessionCapabilities: { list: {}, resume: {}, close: {}, additionalDirectories: {} },
    },
  };
}

/** Editors show an error's message, which the SDK would replace with "Internal error". */
async function answer<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof acp.RequestError) throw error;
    if (error instanceof MissingCredentials)
      throw new acp.RequestError(acp.RequestError.authRequired().code, error.message);
    const { code } = error instanceof UsageError ? acp.RequestError.invalidParams() : acp.RequestError.internalError();
    throw new acp.RequestError(code, messageOf(error));
  }
}

function absolute(path: string, name = "cwd"): string {
  if (!isAbsolute(path)) throw new UsageError(`${name} must be an absolute path, not "${oneLine(path, 200)}"`);
  return path;
}

function list({ cwd, cursor }: acp.ListSessionsRequest): acp.ListSessionsResponse {
  if (cursor && !/^\d+$/.test(cursor)) throw new UsageError("cursor must be the nextCursor of an earlier list");
  if (cwd && !existsSync(absolute(cwd))) return { sessions: [] };
  const all = createHost({ workspace: cwd || undefined }).sessions({ all: !cwd });
  const start = Number(cursor ?? 0);
  const sessions = all.slice(start, start + PAGE).map((session) => ({
    sessionId: session.id,
    cwd: cwd || session.cwd,
    title: oneLine(session.name ?? session.firstPrompt, 120),
    updatedAt: new Date(session.modified).toISOString(),
  }));
  return { sessions, nextCursor: start + PAGE < all.length ? String(start + PAGE) : undefined };
}

function serversOf(servers: readonly acp.McpServer[]): HostOptions["mcpServers"] {
  const record = (pairs: readonly acp.EnvVariable[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  return Object.fromEntries(
    servers.map((server) => [
      server.name,
      "command" in server
        ? { command: server.command, args: server.args, env: record(server.env) }
        : { type: server.type, url: server.url, headers: record(server.headers) },
    ]),
  );
}
