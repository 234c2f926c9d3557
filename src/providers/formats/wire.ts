import type { ImageBlock } from "../../model/messages.ts";
import type { Request, ToolSchema } from "../../model/provider.ts";
import type { Fields } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import type { PartialReply } from "../draft.ts";
import type { Endpoint } from "../endpoint.ts";
import { arrayJson, encodedOnce, type Json, toJson } from "./encoding.ts";

export type Post = { path: string; headers: Record<string, string>; body: Json };

/** One wire format, for one endpoint. It does no I/O. */
export type Wire = {
  /** Server-sent events, or one JSON object a line. */
  framing: "events" | "lines";
  /** `request` has already been adapted: its ids, names, schemas, images and reasoning all suit this model. */
  encode(request: Request): Post;
  /** Gives the function that adds each event of one reply to `draft`. */
  reader(draft: PartialReply): (event: Fields) => void;
};

export type WireFormat = (endpoint: Endpoint, quirks: Quirks) => Wire;

/** The base URL's path, without a final slash or the `surplus` suffix that people often paste with it. */
export function basePath(endpoint: Endpoint, surplus: RegExp): string {
  return new URL(endpoint.baseUrl).pathname.replace(/\/+$/, "").replace(surplus, "");
}

/** Gives the function that encodes a request's tools, each in the form `shape`. No tools give undefined. */
export function toolsEncoder(shape: (tool: ToolSchema) => Fields): (request: Request) => Json | undefined {
  const toolJson = encodedOnce((tool: ToolSchema) => toJson(shape(tool)));
  return ({ tools }) => (tools.length ? arrayJson(tools.map(toolJson)) : undefined);
}

/** The key, in the endpoint's own header or else the format's `usual` one. */
export function keyHeaders(
  { apiKey, keyHeader }: Pick<Endpoint, "apiKey" | "keyHeader">,
  usual = "authorization",
): Record<string, string> {
  const name = keyHeader ?? usual;
  return apiKey ? { [name]: name.endsWith("authorization") ? `Bearer ${apiKey}` : apiKey } : {};
}

export function dataUrl(image: ImageBlock): string {
  return `data:${image.mimeType};base64,${image.data}`;
}

/** The signature that Gemini accepts on a call that another model made. */
export const PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator";
