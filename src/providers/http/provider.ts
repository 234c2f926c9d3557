import { unlessAborted } from "../../host/async.ts";
import type { CallOptions, Omission, Provider, Reply, Request } from "../../model/provider.ts";
import { warningEvent } from "../../model/provider.ts";
import { addUsage, NO_USAGE } from "../../model/usage.ts";
import { messageOf } from "../../text/strings.ts";
import { withUsableCache } from "../adapt/cache.ts";
import type { Adjustment } from "../adapt/concessions.ts";
import { renameKeys } from "../adapt/names.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { quirksOf } from "../adapt/quirks.ts";
import { type Refused, requestAdapter } from "../adapt/request.ts";
import { addText, draftUsage, messageFrom, newDraft, type PartialReply } from "../draft.ts";
import type { Api, Endpoint, TransportOptions } from "../endpoint.ts";
import { bytesOf } from "../formats/encoding.ts";
import type { Post, Wire, WireFormat } from "../formats/wire.ts";
import type { AttemptError } from "./attempt.ts";
import { attempt } from "./attempt.ts";
import { nextTry, pause, type RetryState } from "./retries.ts";
import { Transport } from "./transport.ts";

const FORMATS: Record<Api, () => Promise<WireFormat>> = {
  "openai-completions": async () => (await import("../formats/chat.ts")).chatCompletions,
  "openai-responses": async () => (await import("../formats/responses.ts")).responses,
  "anthropic-messages": async () => (await import("../formats/anthropic.ts")).anthropicMessages,
  "google-generative-ai": async () => (await import("../formats/gemini.ts")).gemini,
  "ollama-chat": async () => (await import("../formats/ollama.ts")).ollamaChat,
};

/** A model behind one of the wire formats. Nothing is loaded or opened until the first request. */
export function httpProvider(given: Endpoint, options: TransportOptions): Provider {
  const refused: Refused = { tools: new WeakMap(), reasoning: new WeakSet() };
  let endpoint = given;
  let quirks = quirksOf(endpoint);
  let adapt = requestAdapter(endpoint, quirks, refused);
  const model = {
    ...withUsableCache(endpoint, quirks),
    thinks: endpoint.reasoning || quirks.hidesThinking || undefined,
  };
  let wire: Wire | undefined;
  let transport: Transport | undefined;

  function fallBack(request: Request): Adjustment | undefined {
    const { api, fallbackApi } = endpoint;
    if (!fallbackApi) return undefined;
    endpoint = { ...endpoint, api: fallbackApi, fallbackApi: undefined };
    quirks = quirksOf(endpoint);
    adapt = requestAdapter(endpoint, quirks, refused);
    return { request, warning: `The server has no ${api} API, so ${fallbackApi} is used.` };
  }

  async function complete(
    asked: Request,
    call: CallOptions,
    drafts: PartialReply[],
    omitted: Omission[],
  ): Promise<Reply> {
    const { signal, onProgress } = call;
    transport ??= new Transport(baseUrlOf(endpoint), endpoint.server !== undefined, options);
    const tried: RetryState = { retries: 0, waitedMs: 0 };
    let credentials: "rejected" | "renewed" | undefined;
    for (let request = asked; ; ) {
      wire ??= (await FORMATS[endpoint.api]())(endpoint, quirks);
      const sentAt = Date.now();
      const { sent, omitted: now } = adapt(request);
      omitted.splice(0, omitted.length, ...now);
      const draft = newDraft(onProgress);
      drafts.push(draft);
      if (sent.prefill && !signal.aborted) addText(draft, sent.prefill);
      const post = withHeaders(wire.encode(sent), sent, endpoint, quirks);
      const proof = await proofFor(post, transport, endpoint, credentials === "rejected", signal);
      if (credentials === "rejected") credentials = "renewed";
      const headers = { ...post.headers, ...proof.headers };
      const failed = proof.failed ?? (await attempt(transport, wire, { ...post, headers }, draft, call));
      if (!quirks.reportsCharge) draft.charge = undefined;
      // A server that does not say how long it wrote for did as it was asked.
      if (sent.cacheSeconds) draft.counts.cacheWrite1h ??= draft.counts.cacheWrite;
      if (signal.aborted) return { message: messageFrom({ ...draft, stop: undefined }, request, endpoint, sentAt) };
      if (!failed) return { message: messageFrom(draft, request, endpoint, sentAt) };

      const [{ diagnose }, { concede }] = await Promise.all([
        import("./failures.ts"),
        import("../adapt/concessions.ts"),
      ]);
      const diagnosis = diagnose(
        failed,
        { ...endpoint, headers: { ...endpoint.headers, ...proof.headers } },
        options.env,
      );
      if (diagnosis.expired && endpoint.authorize && !credentials) {
        credentials = "rejected";
        continue;
      }
      const adjust = (): Adjustment | undefined =>
        diagnosis.noRoute ? fallBack(request) : concede({ request, sent, diagnosis }, quirks, refused);
      // A refresh that is changed would miss the cache, and its refusal says nothing about real requests.
      const concession = request.purpose === "warm" ? undefined : adjust();
      const next = concession
        ? { delayMs: 0, reason: "The request was adjusted" }
        : nextTry(diagnosis, tried, request.purpose, options);
      if ("failure" in next) return next;
      if (concession?.warning) onProgress(warningEvent(concession.warning));
      // The rules of warming must not count on what the server has refused.
      if (concession) Object.assign(model, withUsableCache(endpoint, quirks));
      // A wire remembers how it encoded each message, which a concession may have changed.
      if (concession) [request, wire] = [concession.request, undefined];
      else tried.retries++;
      if (!concession || draft.blocks.length)
        onProgress({ type: "retry", attempt: Math.max(1, tried.retries), ...next });
      tried.waitedMs += next.delayMs;
      await pause(next.delayMs, signal);
    }
  }

  return {
    model,
    async complete(request: Request, call: CallOptions): Promise<Reply> {
      const drafts: PartialReply[] = [];
      const omitted: Omission[] = [];
      const reply = await complete(request, call, drafts, omitted).catch(
        (error: unknown): Reply => ({ failure: { kind: "invalid", message: messageOf(error) } }),
      );
      if ("message" in reply) drafts.pop();
      const discarded = drafts.map((draft) => draftUsage(draft, endpoint.model.prices)).reduce(addUsage, NO_USAGE);
      return { ...reply, ...(discarded.totalTokens > 0 && { discarded }), ...(omitted.length > 0 && { omitted }) };
    },
    close: async () => transport?.close(),
  };
}

/** The headers that stand in for a key, if the endpoint has such. */
async function proofFor(
  post: Post,
  transport: Transport,
  { authorize }: Endpoint,
  rejected: boolean,
  signal: AbortSignal,
): Promise<{ headers?: Record<string, string>; failed?: AttemptError }> {
  if (!authorize) return {};
  const request = { url: transport.urlOf(post), body: bytesOf(post.body) };
  return unlessAborted(signal, () => authorize(request, rejected)).then(
    (headers) => ({ headers }),
    (error: unknown) => ({ failed: { kind: "credentials", error } }),
  );
}

function baseUrlOf({ baseUrl, model }: Endpoint): URL {
  if (/^https?:\/\//i.test(baseUrl) && URL.canParse(baseUrl)) return new URL(baseUrl);
  throw new Error(`The base URL of ${model.provider} must be an address like http://localhost:8080/v1.`);
}

function withHeaders(post: Post, request: Request, endpoint: Endpoint, quirks: Quirks): Post {
  const given = renameKeys(endpoint.headers ?? {}, (name) => name.toLowerCase());
  const betas = [given["anthropic-beta"], post.headers["anthropic-beta"]].filter(Boolean).join(",");
  const headers = {
    "content-type": "application/json",
    "user-agent": "weft",
    ...post.headers,
    ...(quirks.sendSessionAffinityHeaders ? { [quirks.sessionHeader]: request.cacheKey } : {}),
    ...(request.purpose === "turn" ? {} : { "x-request-purpose": request.purpose }),
    ...given,
    ...(betas ? { "anthropic-beta": betas } : {}),
  };
  return { ...post, headers };
}
