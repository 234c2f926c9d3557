import { type WebFetch, webFetch } from "../../host/http/web-fetch.ts";
import type { Places } from "../../host/places.ts";
import { markStructured, unmarked } from "../numbers.ts";
import { lineReader } from "./lines.ts";

/** `fetch` for the SDK's transports, with 64-bit integers kept exact in both directions. */
export function exactFetch(env: Places["env"]): WebFetch {
  const send = webFetch(env);
  return async (url, init) =>
    withMarks(await send(url, typeof init?.body === "string" ? { ...init, body: unmarked(init.body) } : init));
}

async function withMarks(response: Response): Promise<Response> {
  if (response.status !== 200 || !response.body) return response;
  if (!/event-stream/i.test(response.headers.get("content-type") ?? ""))
    return new Response(markStructured(await response.text()), response);

  const linesIn = lineReader();
  const marker = new TransformStream<string, Uint8Array>({
    transform(text, output): void {
      for (const line of linesIn(text))
        output.enqueue(Buffer.from(`${line.startsWith("data:") ? `data:${markStructured(line.slice(5))}` : line}\n`));
    },
  });
  return new Response(response.body.pipeThrough(new TextDecoderStream()).pipeThrough(marker), response);
}
