import { onTestFinished } from "vitest";
import { type AssistantMessage, callsOf, type Message, textContent } from "../../src/model/messages.ts";
import type { Model } from "../../src/model/model.ts";
import type { Progress, Request } from "../../src/model/provider.ts";
import { NO_USAGE } from "../../src/model/usage.ts";
import type { Endpoint, TransportOptions } from "../../src/providers/endpoint.ts";
import { httpProvider } from "../../src/providers/http/provider.ts";
import { PNG } from "../support/images.ts";
import { startChatServer } from "../support/servers/chat.ts";
import { inOrder, type Script } from "../support/servers/server.ts";

export const IMAGE = { type: "image", data: PNG, mimeType: "image/png" } as const;
export const PRICES = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 };

export const READ = {
  name: "read",
  description: "Reads a file.",
  parameters: { type: "object", properties: { path: { type: "string" }, lines: { type: "array", items: {} } } },
};

export const user = (text: string): Message => ({ role: "user", content: textContent(text), timestamp: 0 });

/** A reply from a model that no test talks to. */
export function foreign(content: AssistantMessage["content"]): AssistantMessage {
  const origin = { api: "other", provider: "other", model: "other" };
  return { role: "assistant", content, ...origin, usage: NO_USAGE, stopReason: "stop", timestamp: Date.now() };
}

/** A reply, then a result for each of its calls. */
export function answered(
  reply: AssistantMessage,
  content: Extract<Message, { role: "user" }>["content"] = textContent("ok"),
): Message[] {
  const results = callsOf(reply).map(
    (call): Message => ({
      role: "toolResult",
      toolCallId: call.id,
      toolName: call.name,
      content,
      isError: false,
      timestamp: 0,
    }),
  );
  return [reply, ...results];
}

export type Setup = Partial<Omit<Endpoint, "model">> & {
  model?: Partial<Model>;
  transport?: Partial<TransportOptions>;
};

/** A provider that is closed when the test ends, with short ways to call it. */
export function client(baseUrl: string, { model, transport, ...rest }: Setup = {}) {
  const provider = httpProvider(
    {
      model: { provider: "acme", id: "m", contextWindow: 200_000, maxOutputTokens: 8000, prices: PRICES, ...model },
      api: "openai-completions",
      baseUrl,
      reasoning: true,
      ...rest,
    },
    { env: {}, baseDelayMs: 1, ...transport },
  );
  onTestFinished(() => provider.close?.());
  const progress: Progress[] = [];
  const usual = {
    system: "Be brief.",
    tools: [READ],
    messages: [user("hi")],
    maxOutputTokens: 8000,
    cacheKey: "session",
  };
  const complete = (request: Partial<Request> = {}, signal = new AbortController().signal) =>
    provider.complete(
      { ...usual, purpose: "turn", staleMessages: 0, ...request },
      { signal, onProgress: (event) => progress.push(event) },
    );
  return {
    provider,
    progress,
    complete,
    async reply(request?: Partial<Request>) {
      const result = await complete(request);
      if ("failure" in result) throw new Error(result.failure.message);
      return result.message;
    },
    async failure(request?: Partial<Request>) {
      const result = await complete(request);
      if ("message" in result) throw new Error("The request succeeded");
      return result.failure;
    },
  };
}

/** A server that gives `scripts` in order, and a client of it. */
export async function scripted(scripts: Script[], setup: Setup = {}, start = startChatServer) {
  const server = await start({ respond: inOrder(...scripts) });
  onTestFinished(server.close);
  return { server, requests: server.requests, ...client(server.url, setup) };
}
