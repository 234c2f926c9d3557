import type { Api } from "../endpoint.ts";

const API_BY_PATH: [RegExp, Api][] = [
  [/\/chat\/completions$/, "openai-completions"],
  [/\/responses$/, "openai-responses"],
  [/\/v1\/messages$/, "anthropic-messages"],
];

/** Parses an address as people paste it: perhaps with no scheme, or with a request's path, which then gives the API. */
export function parseAddress(typed: string): { baseUrl: string; api?: Api } | undefined {
  const whole = typed.includes("://") ? typed.trim() : `http://${typed.trim()}`;
  if (!/^https?:/i.test(whole) || !URL.canParse(whole)) return undefined;
  const [query = ""] = /\?.*/.exec(whole) ?? [];
  const base = whole.replace(query, "").replace(/\/+$/, "");
  const [path, api] = API_BY_PATH.find(([pattern]) => pattern.test(base)) ?? [];
  return path ? { baseUrl: base.replace(path, "") + query, api } : { baseUrl: base + query };
}

/** The address above `/v1`, where servers keep their own routes. */
export function rootOf(baseUrl: string): string {
  return baseUrl.replace(/\/v1$/, "");
}

/** An address with no path at all means the usual `/v1`. */
export function withVersion(baseUrl: string): string {
  return new URL(baseUrl).pathname === "/" ? `${baseUrl}/v1` : baseUrl;
}
