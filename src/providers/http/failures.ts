import type { IncomingHttpHeaders } from "node:http";
import { proxyFor } from "../../host/http/proxy.ts";
import { modelName } from "../../model/model.ts";
import type { Failure } from "../../model/provider.ts";
import { asCount, asList, asRecord, asString, fromJson } from "../../parse/fields.ts";
import { printable } from "../../text/printable.ts";
import { grouped, head, messageOf, oneLine } from "../../text/strings.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Mishap } from "./attempt.ts";
import { overflowIn } from "./overflow.ts";

export type Diagnosis = {
  failure: Failure;
  /** The server's whole error, to match wordings against. It may hold the key, so it is never shown. */
  said: string;
  /** Present if the fault may pass. `most` caps the retries of one that seldom does. */
  retry?: { reason: string; afterMs?: number; most?: number };
};

type Env = Parameters<typeof proxyFor>[1];

const NO_CREDIT =
  /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|"quotaId":"[^"]*PerDay|exceeded_current_quota|"Arrearage"|insufficient (balance|credits)/i;
const NO_CREDIT_PROSE = /credit balance is too low|(spend|usage) limits?\b/i;
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)|authentication_error|invalid_api_key/i;
const THROTTLED = /rate_limit|slow_down|overloaded|RESOURCE_EXHAUSTED/i;
const TEMPLATE =
  /jinja|chat[_ ]template|raise_exception|roles must alternate|system message must be|prefill is incompatible/i;
const NO_TOOLS = /does not support tools|enable-auto-tool-choice|requires --jinja/i;
const BAD_IMAGE = /(?<![a-z/])images?(?![a-z])|multimodal|mmproj/i;

/** Sorts a mishap, in a sentence that names the remedy. */
export function diagnose(mishap: Mishap, endpoint: Endpoint, env: Env): Diagnosis {
  const url = new URL(endpoint.baseUrl);
  const address = url.origin + url.pathname.replace(/\/+$/, "");
  if (mishap.kind === "refusal") return judgeRefusal(mishap, endpoint, address);
  if (mishap.kind === "cut") return passing(`The reply from ${address} broke off`, "Try again.");
  if (mishap.kind === "foreign") {
    return lasting("invalid", `${address} did not answer in the ${endpoint.api} format. Check the base URL.`);
  }
  const code = asString(asRecord(mishap.error).code);
  const detail = shown(messageOf(mishap.error), endpoint, 200) || code;
  const proxied = proxyFor(url, env) !== undefined;
  const target = proxied ? `${address} through the proxy` : address;
  if (/^(FIRST_BYTE|IDLE)_TIMEOUT$/.test(code)) {
    const limit = code === "IDLE_TIMEOUT" ? "idleTimeoutMs" : "firstByteTimeoutMs";
    return passing(`${address} was silent for ${detail}`, `If it is just slow, raise the setting retry.${limit}.`, {
      most: 1,
    });
  }
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    return lasting(
      "invalid",
      `The certificate of ${address} is not trusted: ${detail}. Name its authority in NODE_EXTRA_CA_CERTS.`,
    );
  }
  if (/^(EPROTO|ERR_SSL_WRONG|HPE_)/.test(code)) {
    return lasting("invalid", `${target} speaks another protocol. Check the port, and http:// against https://.`);
  }
  if (/^ERR_INVALID_(CHAR|HTTP_TOKEN)$/.test(code)) {
    return lasting(
      "bad-key",
      `The key or a header for ${endpoint.model.provider} holds a character that HTTP forbids. Enter it again.`,
    );
  }
  if (code === "BAD_PROXY")
    return lasting("invalid", `Cannot reach ${address}: ${detail}. Check HTTPS_PROXY and HTTP_PROXY.`);
  if (code === "TOO_LONG") return lasting("invalid", `Stopped reading from ${address}: ${detail}. Check the server.`);
  if (/^(ECONNREFUSED|ENOTFOUND)$/.test(code)) {
    const remedy = proxied ? "Check HTTPS_PROXY and HTTP_PROXY." : "Check the address, and that the server is running.";
    return passing(`Cannot reach ${target} (${code})`, remedy, { most: 2 });
  }
  return passing(`The connection to ${target} broke (${detail})`, "Check the network and try again.");
}

function lasting(kind: Failure["kind"], message: string, said = ""): Diagnosis {
  return { failure: { kind, message }, said };
}

function passing(reason: string, remedy: string, retry: { afterMs?: number; most?: number } = {}): Diagnosis {
  return { failure: { kind: "unavailable", message: `${reason}. ${remedy}` }, said: "", retry: { reason, ...retry } };
}

/** Codes are trusted first, then the status, and prose last: a 429 that speaks of tokens is still throttling. */
function judgeRefusal(refusal: Extract<Mishap, { kind: "refusal" }>, endpoint: Endpoint, address: string): Diagnosis {
  const { body, headers } = refusal;
  const { provider } = endpoint.model;
  const said = head(typeof body === "string" ? body : JSON.stringify(body), 20_000);
  const inner = asCount(asRecord(asRecord(body).error).code);
  const status = refusal.status < 300 && inner >= 400 && inner < 600 ? inner : refusal.status;
  const words = shown(wordsIn(body), endpoint, 400).replace(/\.$/, "");
  const why = `${status < 300 ? "" : ` (HTTP ${status})`}${words ? `: ${words}` : ""}`;
  const afterMs = waitAsked(headers, said);
  const refused = (kind: Failure["kind"], what: string, remedy: string): Diagnosis =>
    lasting(kind, `${what}${why}. ${remedy}`, said);

  if (NO_CREDIT.test(said) || status === 402 || (status === 400 && NO_CREDIT_PROSE.test(said))) {
    if (status !== 402 || afterMs === undefined) {
      return refused(
        "no-credit",
        `The ${provider} account is out of credit or quota`,
        "Add credit, or choose another model.",
      );
    }
  }
  if (status === 401 || status === 403 || BAD_KEY.test(said)) {
    const what = endpoint.apiKey ? `${provider} refused the key` : `${provider} needs a key`;
    return refused("bad-key", what, `Save one that may use this model with \`weft auth ${provider}\`.`);
  }
  if (status === 407) return refused("invalid", "The proxy wants a login", "Put user:password@ in its address.");
  if (status >= 300 && status < 400) {
    const target = shown(headers.location ?? "another address", endpoint, 200);
    return lasting("invalid", `${address} redirects to ${target}. Change the base URL: the key is not sent on.`);
  }

  const throttled = status === 429 || status === 402 || (status < 300 && THROTTLED.test(said));
  const overflow = throttled ? undefined : overflowIn(said);
  if (overflow) {
    const { window, inputTokens } = overflow;
    const size = window ? ` of ${grouped(window)} tokens` : "";
    const message = `The request does not fit the context window${size} of ${modelName(endpoint.model)}. Shorten it, or choose a model with a larger window.`;
    return {
      failure: { kind: "overflow", message, window, inputTokens: overflow.atLeast ? undefined : inputTokens },
      said,
    };
  }
  if (status === 413)
    return refused("images", `The request is too large for ${provider}`, "Send fewer or smaller images.");
  if (!throttled && NO_TOOLS.test(said)) {
    return refused(
      "invalid",
      "The server cannot call tools",
      "Start it with tool calling on, or choose a model that has it.",
    );
  }
  if (!throttled && TEMPLATE.test(said)) {
    return refused("invalid", "The model's chat template refused the request", "Try another template or model.");
  }
  if (!throttled && status < 501 && BAD_IMAGE.test(words) && !/schema/i.test(words)) {
    return refused("images", `${provider} refused an image`, "Leave it out, or choose a model that takes images.");
  }

  const advice = headers["x-should-retry"];
  const transient =
    status < 300 ? !/invalid_(request|prompt)/.test(said) : [408, 409].includes(status) || status >= 500;
  if (throttled || transient || advice === "true") {
    const verdict = passing(
      `${provider} ${throttled ? "is busy" : "failed"}${why}`,
      "Try again later, or choose another model.",
      { afterMs },
    );
    return advice === "false" ? { ...verdict, retry: undefined } : verdict;
  }
  if (status === 404 || status === 405) {
    return refused(
      "invalid",
      `${address} has no model ${endpoint.model.id}, or no such API`,
      "Check the base URL, and see `weft models`.",
    );
  }
  return refused(
    "invalid",
    `${provider} refused the request`,
    "Check the model's entry in models.json, or choose another model.",
  );
}

/** The sentence in an error, however it was wrapped: gateways put one server's JSON inside their own. */
function wordsIn(body: unknown, depth = 0): string {
  if (depth > 8) return "";
  if (typeof body === "string") {
    if (/^\s*</.test(body)) return /<title>([^<]*)/i.exec(body)?.[1] ?? "";
    return /^\s*[[{]/.test(body) ? wordsIn(fromJson(body), depth + 1) : body;
  }
  const { error, message, detail, msg, metadata, code } = asRecord(body);
  const places = [asList(body)[0], asRecord(metadata).raw, message, error, detail, msg, code].filter(Boolean);
  return places.map((place) => wordsIn(place, depth + 1)).find(Boolean) ?? "";
}

function shown(words: string, endpoint: Endpoint, length: number): string {
  const given = [endpoint.apiKey ?? "", ...Object.values(endpoint.headers ?? {}), new URL(endpoint.baseUrl).password];
  const secrets = given.flatMap((value) => value.split(/\s+/)).filter((secret) => secret.length >= 8);
  const scrubbed = secrets.reduce((result, secret) => result.replaceAll(secret, "[key]"), printable(words));
  return oneLine(scrubbed, length);
}

function waitAsked(headers: IncomingHttpHeaders, said: string): number | undefined {
  const after = headers["retry-after"] ?? "";
  const asked = [
    Number.parseFloat(asString(headers["retry-after-ms"])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    Number(/"retryDelay":"([\d.]+)s"/.exec(said)?.[1]) * 1000,
  ].find(Number.isFinite);
  return asked === undefined ? undefined : Math.max(0, asked);
}
