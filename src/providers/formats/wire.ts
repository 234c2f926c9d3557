import type { ImageBlock } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import type { Fields } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import type { PartialReply } from "../draft.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Json } from "./encoding.ts";

export type Post = { path: string; headers: Record<string, string>; body: Json };

/** One wire format, for one endpoint. It does no I/O. */
export type Wire = {
  /** Server-sent events, or one JSON object a line. */
  framing: "events" | "lines";
  /** `request` has been made portable: its ids, names, schemas, images and reasoning all suit this model. */
  encode(request: Request): Post;
  /** Gives the function that adds each event of one reply to `draft`. */
  reader(draft: PartialReply): (event: Fields) => void;
};

export type WireFormat = (endpoint: Endpoint, quirks: Quirks) => Wire;

/** The base URL's path, without a last slash or the `surplus` that people often leave on its end. */
export function basePath(endpoint: Endpoint, surplus: RegExp): string {
  return new URL(endpoint.baseUrl).pathname.replace(/\/+$/, "").replace(surplus, "");
}

export function bearer(endpoint: Endpoint): Record<string, string> {
  return endpoint.apiKey ? { authorization: `Bearer ${endpoint.apiKey}` } : {};
}

export function dataUrl(image: ImageBlock): string {
  return `data:${image.mimeType};base64,${image.data}`;
}

/** What Gemini takes as the signature of a call that it did not make. */
export const PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator";
