import * as z from "zod/mini";
import { readAuthFile, updateAuthEntry } from "../../host/oauth/auth-file.ts";
import type { Places } from "../../host/places.ts";
import { asRecord } from "../../parse/fields.ts";
import { parse } from "../../parse/parse.ts";
import { MissingCredentials } from "../endpoint.ts";
import type { Access, AccessRequest } from "./access.ts";

export const CHATGPT = "chatgpt";

/** A request must not start with a token that is about to expire. */
const EXPIRY_MARGIN_MS = 180_000;

const signedIn = z.object({
  issuer: z.string(),
  clientId: z.string(),
  access: z.string(),
  refresh: z.string(),
  /** In Unix milliseconds. */
  expires: z.number(),
});

/** The part of the entry in `auth.json` that requests need. */
export type PlanLogin = z.infer<typeof signedIn>;

export function loginIn(entry: unknown): PlanLogin | undefined {
  const parsed = parse(signedIn, entry);
  return "value" in parsed ? parsed.value : undefined;
}

export async function access({ places, hasKey }: AccessRequest): Promise<Access> {
  if (hasKey) return {};
  let { access: last } = required((await readAuthFile(places))[CHATGPT]);
  return {
    async authorize(_request, rejected): Promise<Record<string, string>> {
      last = await accessToken(places, rejected ? last : undefined);
      return { authorization: `Bearer ${last}` };
    },
  };
}

function required(entry: unknown): PlanLogin {
  const login = loginIn(entry);
  if (login) return login;
  throw new MissingCredentials("You are not signed in to ChatGPT, or the sign-in has ended. Run weft auth chatgpt");
}

/** The file is read each time, since another process may have refreshed the token or signed out. */
async function accessToken(places: Places, rejected?: string): Promise<string> {
  const isGood = ({ access, expires }: PlanLogin): boolean =>
    access !== rejected && expires - EXPIRY_MARGIN_MS > Date.now();
  const known = required((await readAuthFile(places))[CHATGPT]);
  if (isGood(known)) return known.access;

  const { refreshTokens } = await import("./chatgpt-oauth.ts");
  const entry = await updateAuthEntry(places, CHATGPT, async (saved) => {
    const login = required(saved);
    if (isGood(login)) return saved;
    const tokens = await refreshTokens(login, places.env);
    return { ...asRecord(saved), access: undefined, refresh: undefined, ...tokens };
  });
  return required(entry).access;
}
