import type { IncomingHttpHeaders } from "node:http";
import { proxyFor } from "../../host/http/proxy.ts";
import type { Places } from "../../host/places.ts";
import { modelName } from "../../model/model.ts";
import type { Failure } from "../../model/provider.ts";
import { asCount, asList, asRecord, asString, fromJson } from "../../parse/fields.ts";
import { printable } from "../../text/printable.ts";
import { grouped, head, messageOf, oneLine } from "../../text/strings.ts";
import type { Endpoint } from "../endpoint.ts";
import { MissingCredentials } from "../endpoint.ts";
import type { AttemptError } from "./attempt.ts";
import { overflowIn } from "./overflow.ts";

export type Diagnosis = {
  failure: Failure;
  /** The server's whole error, for matching patterns. It may hold the key, so it is never shown. */
  rawError: string;
  /** Present if a retry may help. `maxRetries` lowers the limit for errors where it seldom does. */
  retry?: { reason: string; afterMs?: number; maxRetries?: number };
  /** The server seems not to have this API at all. */
  noRoute?: boolean;
  /** Fresh credentials may be accepted. */
  expired?: boolean;
};

type Refusal = Extract<AttemptError, { kind: "refusal" }>;

const NO_CREDIT =
  /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|"quotaId":"[^"]*PerDay|exceeded_current_quota|"Arrearage"|insufficient (balance|credits)/i;
/** A plan's allowance is spent. The numbers are Z.ai's codes. */
const PLAN_SPENT =
  /"code":"?(1113|1304|1308|1309|1310)\b|usage limit (has been )?reached|reached your [\w -]*usage limit/i;
/** 1301 is Z.ai's code, and `data_inspection_failed` is DashScope's. */
const POLICY =
  /"(code|type)":"?(?!image_)(\w+_policy(_violation)?|content_filter|data_?inspection_?failed|1301)\b|requires moderation/i;
const NO_CREDIT_PROSE = /credit balance is too low|(spend|usage) limits?\b/i;
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)|authentication_error|invalid_api_key/i;
const THROTTLED = /rate_limit|slow_down|overloaded|RESOURCE_EXHAUSTED/i;
const TEMPLATE =
  /jinja|chat[_ ]template|raise_exception|roles must alternate|system message must be|prefill is incompatible/i;
const NO_TOOLS = /does not support tools|enable-auto-tool-choice|requires --jinja/i;
const BAD_IMAGE = /(?<![a-z/])images?(?![a-z])|multimodal|mmproj/i;

/** Classifies a failed attempt, and words a message that names the remedy. */
export function diagnose(failed: AttemptError, endpoint: Endpoint, env: Places["env"]): Diagnosis {
  const { api, model, baseUrl } = endpoint;
  const url = new URL(baseUrl);
  const address = url.origin + url.pathname.replace(/\/+$/, "");
  if (failed.kind === "refusal") return diagnoseResponse(failed, endpoint, address);
  if (failed.kind === "filtered") return policyRefusal(endpoint, redacted(failed.explanation, endpoint, 400));
  if (failed.kind === "credentials") {
    const message = redacted(messageOf(failed.error), endpoint, 600);
    if (failed.error instanceof MissingCredentials) return { failure: { kind: "bad-key", message }, rawError: "" };
    return retryable(
      `The sign-in to ${model.provider} could not be renewed (${message})`,
      "Check the network and try again.",
      2,
    );
  }
  if (failed.kind === "cut") return retryable(`The reply from ${address} broke off`, "Try again.");
  if (failed.kind === "foreign") return invalid(`${address} did not answer in the ${api} format. Check the base URL.`);
  const code = asString(asRecord(failed.error).code);
  const detail = redacted(messageOf(failed.error), endpoint, 200) || code;
  const proxied = proxyFor(url, env) !== undefined;
  const target = proxied ? `${address} through the proxy` : address;
  if (/^(FIRST_BYTE|IDLE)_TIMEOUT$/.test(code)) {
    const limit = code === "IDLE_TIMEOUT" ? "idleTimeoutMs" : "firstByteTimeoutMs";
    return retryable(`${address} was silent for ${detail}`, `If it is just slow, raise the setting retry.${limit}.`, 1);
  }
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    const remedy = "Name its authority in NODE_EXTRA_CA_CERTS.";
    return invalid(`The certificate of ${address} is not trusted: ${detail}. ${remedy}`);
  }
  if (/^(EPROTO|ERR_SSL_WRONG|HPE_)/.test(code)) {
    return invalid(`${target} speaks another protocol. Check the port, and http:// against https://.`);
  }
  if (/^ERR_INVALID_(CHAR|HTTP_TOKEN)$/.test(code)) {
    const message = `The key or a header for ${model.provider} holds a character that HTTP forbids. Enter it again.`;
    return { failure: { kind: "bad-key", message }, rawError: "" };
  }
  if (code === "BAD_PROXY") return invalid(`Cannot reach ${address}: ${detail}. Check HTTPS_PROXY and HTTP_PROXY.`);
  if (code === "TOO_LONG") return invalid(`Stopped reading from ${address}: ${detail}. Check the server.`);
  if (/^(ECONNREFUSED|ENOTFOUND)$/.test(code)) {
    const remedy = proxied ? "Check HTTPS_PROXY and HTTP_PROXY." : "Check the address, and that the server is running.";
    return retryable(`Cannot reach ${target} (${code})`, remedy, 2);
  }
  return retryable(`The connection to ${target} broke (${detail})`, "Check the network and try again.");
}

function invalid(message: string): Diagnosis {
  return { failure: { kind: "invalid", message }, rawError: "" };
}

function policyRefusal({ model }: Endpoint, explanation: string): Diagnosis {
  const why = explanation && `: ${explanation.replace(/\.$/, "")}`;
  const message = `The content filter of ${model.provider} stopped the reply${why}. Reword the request, or choose another model.`;
  return { failure: { kind: "invalid", message, refused: true }, rawError: "" };
}

function retryable(reason: string, remedy: string, maxRetries?: number, afterMs?: number): Diagnosis {
  const message = `${reason}. ${remedy}`;
  return { failure: { kind: "unavailable", message }, rawError: "", retry: { reason, maxRetries, afterMs } };
}

/** Error codes count first, then the status, then the message: a 429 that mentions tokens is still a rate limit. */
function diagnoseResponse(refusal: Refusal, endpoint: Endpoint, address: string): Diagnosis {
  const { body, headers } = refusal;
  const { provider, id } = endpoint.model;
  const rawError = head(typeof body === "string" ? body : JSON.stringify(body), 20_000);
  const inner = asCount(asRecord(asRecord(body).error).code);
  const status = refusal.status < 300 && inner >= 400 && inner < 600 ? inner : refusal.status;
  const detail = redacted(errorMessageIn(body), endpoint, 400).replace(/\.$/, "");
  const why = `${status < 300 ? "" : ` (HTTP ${status})`}${detail ? `: ${detail}` : ""}`;
  const afterMs = retryAfterMs(headers, rawError);
  function refused(what: string, remedy: string, kind: Failure["kind"] = "invalid"): Diagnosis {
    return { failure: { kind, message: `${what}${why}. ${remedy}` }, rawError };
  }

  if (POLICY.test(rawError)) return policyRefusal(endpoint, detail);
  // A 402 that names a time to retry is a rate limit.
  const noCredit =
    NO_CREDIT.test(rawError) || PLAN_SPENT.test(rawError) || (status === 400 && NO_CREDIT_PROSE.test(rawError));
  if (status === 402 ? afterMs === undefined : noCredit) {
    const what = `The ${provider} account is out of credit or quota`;
    return refused(what, endpoint.remedies?.noCredit ?? "Add credit, or choose another model.", "no-credit");
  }
  if (status === 401 || status === 403 || BAD_KEY.test(rawError)) {
    const what = `${provider} ${endpoint.apiKey ? "refused the key" : endpoint.authorize || endpoint.headers?.authorization ? "refused the credentials" : "needs a key"}`;
    const remedy = endpoint.remedies?.badKey ?? `Save one that may use this model with \`weft auth ${provider}\`.`;
    return { ...refused(what, remedy, "bad-key"), expired: status === 401 || /expired/i.test(rawError) };
  }
  if (status === 407) return refused("The proxy wants a login", "Put user:password@ in its address.");
  if (status >= 300 && status < 400) {
    const target = redacted(headers.location ?? "another address", endpoint, 200);
    return invalid(`${address} redirects to ${target}. Change the base URL: the key is not sent on.`);
  }

  const throttled = status === 429 || status === 402 || (status < 300 && THROTTLED.test(rawError));
  const overflow = throttled ? undefined : overflowIn(rawError);
  if (overflow) {
    const { window } = overflow;
    const inputTokens = overflow.atLeast ? undefined : overflow.inputTokens;
    const size = window ? ` of ${grouped(window)} tokens` : "";
    const message = `The request does not fit the context window${size} of ${modelName(endpoint.model)}. Shorten it, or choose a model with a larger window.`;
    return { failure: { kind: "overflow", message, window, inputTokens }, rawError };
  }
  if (status === 413) {
    return refused(`The request is too large for ${provider}`, "Send fewer or smaller images.", "images");
  }
  if (!throttled && NO_TOOLS.test(rawError)) {
    return refused("The server cannot call tools", "Start it with tool calling on, or choose a model that has it.");
  }
  if (!throttled && TEMPLATE.test(rawError)) {
    return refused("The model's chat template refused the request", "Try another template or model.");
  }
  if (!throttled && status < 501 && BAD_IMAGE.test(detail) && !/schema/i.test(detail)) {
    return refused(`${provider} refused an image`, "Leave it out, or choose a model that takes images.", "images");
  }

  if ([404, 405, 501].includes(status) && headers["x-should-retry"] !== "true") {
    const remedy = "Check the base URL, and see `weft models`.";
    const noRoute = !/model_not_found|item with id/i.test(rawError);
    return { ...refused(`${address} has no model ${id}, or no such API`, remedy), noRoute };
  }

  const advice = headers["x-should-retry"];
  const transient =
    status < 300
      ? !/invalid_(request|prompt)|data_residency_mismatch|unsupported_/.test(rawError)
      : [408, 409].includes(status) || status >= 500;
  if (throttled || transient || advice === "true") {
    const reason = `${provider} ${throttled ? "is busy" : "failed"}${why}`;
    const diagnosis = retryable(reason, "Try again later, or choose another model.", undefined, afterMs);
    return advice === "false" ? { ...diagnosis, retry: undefined } : diagnosis;
  }
  return refused(`${provider} refused the request`, "Check the model's entry in models.json, or choose another model.");
}

/** The message in an error body, at any depth: gateways wrap the upstream server's JSON in their own. */
function errorMessageIn(body: unknown, depth = 0): string {
  if (depth > 8) return "";
  if (typeof body === "string") {
    if (/^\s*</.test(body)) return /<title>([^<]*)/i.exec(body)?.[1] ?? "";
    return /^\s*[[{]/.test(body) ? errorMessageIn(fromJson(body), depth + 1) : body;
  }
  const { error, message, detail, msg, metadata, code } = asRecord(body);
  const places = [asList(body)[0], asRecord(metadata).raw, message, error, detail, msg, code].filter(Boolean);
  return places.map((place) => errorMessageIn(place, depth + 1)).find(Boolean) ?? "";
}

function redacted(detail: string, endpoint: Endpoint, length: number): string {
  const given = [endpoint.apiKey ?? "", ...Object.values(endpoint.headers ?? {}), new URL(endpoint.baseUrl).password];
  const secrets = given.flatMap((value) => value.split(/\s+/)).filter((secret) => secret.length >= 8);
  const scrubbed = secrets.reduce((result, secret) => result.replaceAll(secret, "[key]"), printable(detail));
  return oneLine(scrubbed, length);
}

function retryAfterMs(headers: IncomingHttpHeaders, rawError: string): number | undefined {
  const after = headers["retry-after"] ?? "";
  const asked = [
    Number.parseFloat(asString(headers["retry-after-ms"])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    Number(/"retryDelay":"([\d.]+)s"/.exec(rawError)?.[1]) * 1000,
  ].find(Number.isFinite);
  return asked === undefined ? undefined : Math.max(0, asked);
}
