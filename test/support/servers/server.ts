import { createHash } from "node:crypto";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";

export type ScriptedCall = { name: string; arguments: object | string; id?: string };

/** What `respond` gives: a model's reply, an error `status`, or `raw` bytes (or a function that writes them). */
export type Script = {
  text?: string;
  thinking?: string;
  calls?: ScriptedCall[];
  /** The reply ran into the output limit. */
  length?: boolean;
  /** The connection breaks before the stream's ending. */
  cut?: boolean;
  status?: number;
  message?: string;
  code?: string;
  /** The error's whole body, in place of `message` and `code`. */
  body?: unknown;
  headers?: Record<string, string>;
  raw?: string | Uint8Array | ((response: ServerResponse) => void);
};

export type Seen = {
  url: string;
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into each format's own JSON
  body: any;
  /** The body as it came. */
  raw: string;
  /** Every string in the body, one a line. */
  text: string;
  summary: boolean;
  /** Tokens: all of the prompt, the part read from the cache, and the part written to it. */
  input: number;
  cached: number;
  written: number;
  /** Which rule it broke, if the server refused it. */
  refused?: string;
};

export type ServerOptions = {
  window?: number;
  /** If given, a request without it gets a 401. */
  key?: string;
  respond(request: Seen): Script | Promise<Script>;
};

/** One API's rules. `check` throws a `Refusal` at a breach, and counts the request's tokens. */
export type Dialect = {
  base: string;
  path: RegExp;
  contentType?: string;
  check(seen: Seen): void;
  /** Called once a request is answered, to fill the cache. */
  store(seen: Seen): void;
  overflow(input: number, window: number): Script;
  error(status: number, message: string, code?: string): unknown;
  /** The stream's frames. Everything from the last `endFrames` on is withheld from a cut stream. */
  frames(script: Script, seen: Seen): string[];
  endFrames: number;
};

class Refusal extends Error {}

export function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Refusal(message);
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

export const hash = (text: string) => createHash("sha1").update(text).digest("base64");

/** Four characters a token, and a flat price for an image. */
export const tokensIn = (json: string) =>
  Math.ceil(json.replace(/iVBOR[\w+/=]+|\/9j\/[\w+/=]+/g, " ".repeat(400)).length / 4);

export type Prefix = { key: string; tokens: number };

/** The identity and size of the prompt up to and including each part. */
export function prefixesOf(parts: unknown[]) {
  let last: Prefix = { key: "", tokens: 0 };
  return parts.map((part) => {
    const json = JSON.stringify(part ?? null);
    last = { key: hash(last.key + json), tokens: last.tokens + tokensIn(json) };
    return last;
  });
}

/** A cache that needs no markers: the longest known prefix counts, in whole steps, from a least size. */
export function automaticCache(partsOf: (seen: Seen) => unknown[], least: number, step = 1) {
  const known = new Set<string>();
  return {
    measure(seen: Seen) {
      const prefixes = prefixesOf([seen.body.model, ...partsOf(seen)]);
      const hit = prefixes.findLast((prefix) => known.has(prefix.key))?.tokens ?? 0;
      seen.input = prefixes.at(-1)?.tokens ?? 0;
      seen.cached = hit < least ? 0 : hit - (hit % step);
    },
    store(seen: Seen) {
      for (const prefix of prefixesOf([seen.body.model, ...partsOf(seen)])) known.add(prefix.key);
    },
  };
}

export const sse = (data: unknown, name?: string) =>
  `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

/** Text in the pieces that a stream would bring. */
export const pieces = (text = "") => text.match(/.{1,24}/gsu) ?? [];

export const argumentsJson = (call: ScriptedCall) =>
  typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments);

export const outputTokens = (script: Script) => tokensIn(JSON.stringify([script.text, script.thinking, script.calls]));

export function demandObjectRoot(schema: Record<string, unknown>, where: string) {
  demand(schema?.type === "object", `${where}: the schema must be of type object`);
  demand(
    !schema.anyOf && !schema.oneOf && !schema.allOf,
    `${where}: the schema has oneOf, allOf or anyOf at the top level`,
  );
}

/** Gives the replies in order, then "Done." */
export function inOrder(...scripts: Script[]) {
  return () => scripts.shift() ?? { text: "Done." };
}

export async function startServer(dialect: Dialect, { window = 200_000, key, respond }: ServerOptions) {
  const requests: Seen[] = [];
  let connections = 0;

  function refusal(seen: Seen): Script | undefined {
    const { authorization, "x-api-key": anthropic, "x-goog-api-key": google } = seen.headers;
    if (key && ![authorization?.replace("Bearer ", ""), anthropic, google].includes(key)) {
      return { status: 401, message: "Incorrect API key provided" };
    }
    try {
      demand(seen.text.isWellFormed(), "The request body is not valid JSON: no low surrogate in string");
      dialect.check(seen);
    } catch (error) {
      return { status: 400, message: error instanceof Refusal ? error.message : `Malformed request: ${error}` };
    }
    return seen.input > window ? dialect.overflow(seen.input, window) : undefined;
  }

  function answer(script: Script, seen: Seen, response: ServerResponse) {
    if (typeof script.raw === "function") return script.raw(response);
    if (script.status) {
      const body = script.body ?? dialect.error(script.status, script.message ?? "", script.code);
      response.writeHead(script.status, { "content-type": "application/json", ...script.headers });
      return response.end(typeof body === "string" ? body : JSON.stringify(body));
    }
    response.writeHead(200, { "content-type": dialect.contentType ?? "text/event-stream", ...script.headers });
    if (script.raw !== undefined) return response.end(script.raw);
    dialect.store(seen);
    const frames = dialect.frames(script, seen);
    if (!script.cut) return response.end(frames.join(""));
    return response.write(frames.slice(0, -dialect.endFrames).join(""), () => response.destroy());
  }

  const server = createServer(async (incoming, response) => {
    const chunks = await incoming.toArray().catch(() => undefined);
    const { url = "", headers } = incoming;
    if (!chunks || incoming.method !== "POST" || !dialect.path.test(url)) return response.writeHead(404).end();
    const raw = Buffer.concat(chunks).toString();
    const body = JSON.parse(raw);
    const summary = headers["x-request-purpose"] === "summary";
    const seen: Seen = {
      url,
      headers,
      body,
      raw,
      text: stringsIn(body).join("\n"),
      summary,
      input: 0,
      cached: 0,
      written: 0,
    };
    requests.push(seen);
    const refused = refusal(seen);
    if (refused) seen.refused = refused.message;
    answer(refused ?? (await respond(seen)), seen, response);
  });
  server.on("connection", () => connections++);
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const address = server.address();
  return {
    url: `http://127.0.0.1:${typeof address === "object" && address?.port}${dialect.base}`,
    requests,
    /** How many sockets have been opened to it. */
    connections: () => connections,
    close() {
      server.closeAllConnections();
      return new Promise<void>((closed) => server.close(() => closed()));
    },
  };
}
