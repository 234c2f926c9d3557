import { createHash, createHmac } from "node:crypto";
import { onTestFinished } from "vitest";
import { startAnthropicServer } from "./anthropic.ts";
import { type Admission, type Incoming, startFront } from "./front.ts";
import { startGeminiServer } from "./gemini.ts";
import { startResponsesServer } from "./responses.ts";
import type { Script, Seen } from "./server.ts";

export const AWS = {
  id: "AKIDSTANDIN",
  secret: "stand-in-aws-secret",
  session: "stand-in-aws-session",
  region: "eu-west-1",
};
export const TOKEN = "stand-in-cloud-token";
export const KEY = "stand-in-cloud-key";

/** A model that passes `weft models --check`. */
export function capable({ text }: Seen): Script {
  if (!text.includes("smallest prime") || text.includes("marigold"))
    return { text: "The word that is filed there is marigold." };
  return { thinking: "323, so 331.", calls: [{ name: "look_up", arguments: { number: 331 } }] };
}

/** Signature Version 4, from AWS's description and with none of its code. */
function isSigned({ url, headers, raw }: Incoming, service: string) {
  const [, scope = "", names = "", signature] =
    new RegExp(
      `Credential=${AWS.id}/(\\d+/${AWS.region}/${service}/aws4_request), SignedHeaders=(\\S+), Signature=(\\w+)`,
    ).exec(headers.authorization ?? "") ?? [];
  const sha = (text: string) => createHash("sha256").update(text).digest("hex");
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = ["POST", url.pathname, url.search.slice(1), lines.join(""), names, sha(raw)].join("\n");
  const parts = [...scope.split("/"), ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha(canonical)].join("\n")];
  const expected = parts.reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${AWS.secret}`),
  );
  return (
    expected.toString("hex") === signature && names.includes("host") && headers["x-amz-security-token"] === AWS.session
  );
}

/** Bedrock, Vertex and Azure under `/bedrock`, `/vertex` and `/azure`, with Google's metadata server beside them. */
export async function startClouds() {
  const [claude, gpt, gemini] = await Promise.all(
    [startAnthropicServer, startResponsesServer, startGeminiServer].map((start) => start({ respond: capable })),
  );
  for (const server of [claude, gpt, gemini]) onTestFinished(server.close);
  const [messages, responses] = [`${claude.url}/v1/messages`, `${gpt.url}/responses`];
  const denied = { status: 403, json: { message: "Access denied" } };

  function admit(request: Incoming): Admission {
    const { url, headers, raw } = request;
    const path = url.pathname;
    const bearer = headers.authorization?.replace(/^Bearer /, "");
    if (path.startsWith("/computeMetadata/")) {
      const json = path.endsWith("/token") ? { access_token: TOKEN, expires_in: 3600 } : undefined;
      return { json, status: path.includes("universe") ? 404 : 200, headers: { "metadata-flavor": "Google" } };
    }
    const [, cloud, api] = /^\/(bedrock|azure)\/(anthropic\/v1\/messages|openai\/v1\/responses)$/.exec(path) ?? [];
    const to = api?.startsWith("anthropic") ? messages : responses;
    if (cloud === "bedrock") {
      const service = JSON.parse(raw).model.startsWith("eu.") ? "bedrock" : "bedrock-mantle";
      return bearer === KEY || isSigned(request, service) ? { to } : denied;
    }
    if (cloud === "azure")
      return bearer === TOKEN || headers[to === messages ? "x-api-key" : "api-key"] === KEY ? { to } : denied;

    const [, publisher, model, method] =
      /^\/vertex\/v1\/projects\/acme\/locations\/us-east5\/publishers\/(\w+)\/models\/([^:]+):(\w+)$/.exec(path) ?? [];
    if (!publisher) return { status: 404 };
    if (bearer !== TOKEN) return denied;
    if (publisher === "google") return { to: `${gemini.url}/models/${model}:${method}${url.search}` };
    const { anthropic_version, ...body } = JSON.parse(raw);
    if (method !== "streamRawPredict" || !anthropic_version || body.model) return { status: 400 };
    return { to: messages, body: { ...body, model }, headers: { "anthropic-version": anthropic_version } };
  }
  return { ...(await startFront(admit)), claude, gpt };
}
