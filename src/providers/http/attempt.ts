import type { IncomingHttpHeaders } from "node:http";
import type { CallOptions } from "../../model/provider.ts";
import { fromJson } from "../../parse/fields.ts";
import type { PartialReply } from "../draft.ts";
import type { Post, Wire } from "../formats/wire.ts";
import { eventParser, isKeepAlive } from "./framing.ts";
import type { Transport } from "./transport.ts";

const MAX_ERROR_LENGTH = 100_000;

/** What went wrong with one attempt. `diagnose` decides what it means. */
export type AttemptError =
  /** `body` is JSON, or else text. An error inside a stream has the status 200. */
  | { kind: "refusal"; status: number; headers: IncomingHttpHeaders; body: unknown }
  | { kind: "connection"; error: unknown }
  /** The provider stopped the reply for its content. None of it may be kept, least of all its calls. */
  | { kind: "filtered"; explanation: string }
  /** The endpoint's `authorize` failed, so nothing was sent. */
  | { kind: "credentials"; error: unknown }
  | { kind: "cut" }
  /** A 200 whose body is not in the expected wire format. */
  | { kind: "foreign" };

/** Sends a request once, and reads its reply into `draft`. Undefined means that the reply is complete. */
export async function attempt(
  transport: Transport,
  wire: Wire,
  post: Post,
  draft: PartialReply,
  options: CallOptions,
): Promise<AttemptError | undefined> {
  const read = wire.reader(draft);
  let garbled = false;
  let events = 0;
  const frames = eventParser(wire.framing, {
    event(event): void {
      if (draft.ended) return;
      if (!isKeepAlive(event)) events++;
      if (event.error) draft.error = event;
      else read(event);
      if (draft.error) draft.ended = true;
      if (draft.calling || draft.blocks.at(-1)?.type === "toolCall") options.onCall?.();
    },
    done: () => (draft.ended = true),
    garbled: () => (garbled = true),
  });

  let status = 0;
  let headers: IncomingHttpHeaders = {};
  let body = "";
  let broken: AttemptError | undefined;
  try {
    await transport.post(post, options, (response) => {
      status = response.statusCode ?? 0;
      headers = response.headers;
      return (text) => {
        const before = events;
        if (status < 300) frames.feed(text);
        else body += text;
        if (draft.ended || body.length > MAX_ERROR_LENGTH) return "last";
        return events > before ? "more" : "keep-alive";
      };
    });
  } catch (error) {
    broken = { kind: "connection", error };
  }

  if (status >= 300) return { kind: "refusal", status, headers, body: fromJson(body) ?? body };
  frames.end();
  if (draft.error) return { kind: "refusal", status, headers, body: draft.error };
  if (draft.stop === "refused") return { kind: "filtered", explanation: draft.explanation ?? "" };
  if (draft.stop && !garbled && (draft.ended || !broken)) return undefined;
  const streamed = /event-stream|ndjson/.test(headers["content-type"] ?? "");
  return broken ?? { kind: streamed || draft.responseId || draft.blocks.length ? "cut" : "foreign" };
}
