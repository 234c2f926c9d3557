import { randomUUID } from "node:crypto";
import { withTimeout } from "../../host/async.ts";
import { updateAuthEntry } from "../../host/oauth/auth-file.ts";
import { listenForRedirect, openBrowser } from "../../host/oauth/redirect.ts";
import type { Places } from "../../host/places.ts";
import { asRecord, asString } from "../../parse/fields.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import { CHATGPT, loginIn } from "./chatgpt.ts";
import { revokeTokens, startSignIn } from "./chatgpt-oauth.ts";

const ISSUER = "https://auth.openai.com";
const WAIT_MS = 15 * 60_000;

type SignInOptions = {
  browser: boolean;
  signal?: AbortSignal;
  /** Shows where to sign in. `paste` takes the address that a browser elsewhere ends at, and is false for any other. */
  show(url: string, paste: (address: string) => boolean): void;
};

/** Signs in to ChatGPT, and gives the account's e-mail address. An earlier sign-in holds until this one succeeds. */
export async function signIn(places: Places, { browser, signal, show }: SignInOptions): Promise<string | undefined> {
  const known = await updateAuthEntry(places, CHATGPT, (saved) => {
    const entry = asRecord(saved);
    return { type: "oauth", ...entry, hostId: asString(entry.hostId) || `urn:uuid:${randomUUID()}` };
  });
  const { hostId } = known;
  const issuer = places.env.WEFT_CHATGPT_ISSUER || ISSUER;
  const { issuer: before, clientId, email } = asRecord(known);
  const earlier = before === issuer ? { clientId: asString(clientId) || undefined, email: asString(email) } : {};
  const listener = await listenForRedirect("/auth/callback");
  try {
    const { url, state, finish } = await startSignIn(
      { issuer, hostId, redirectUri: listener.uri, ...earlier },
      places.env,
    );
    const received = listener.received(state, signal ?? new AbortController().signal);
    const redirect = withTimeout(WAIT_MS, "no browser came back in 15 minutes", () => received);
    const [returned] = await Promise.all([redirect, show(url.href, listener.paste), browser && openBrowser(url)]);
    const account = await finish(returned);
    await updateAuthEntry(places, CHATGPT, () => ({ type: "oauth", hostId, ...account }));
    return account.email;
  } catch (error) {
    signal?.throwIfAborted();
    const remedy =
      "Try again, with a paid plan. To use another account than last time, run weft auth chatgpt --logout first";
    throw new Error(`Signing in to ChatGPT failed (${oneLine(messageOf(error), 300)}). ${remedy}`);
  } finally {
    listener.close();
  }
}

/** Removes the tokens whatever happens. False if OpenAI did not confirm that it has revoked them. */
export async function signOut(places: Places): Promise<boolean> {
  let revoked = true;
  await updateAuthEntry(places, CHATGPT, async (saved) => {
    const login = loginIn(saved);
    if (login) await revokeTokens(login, places.env).catch(() => (revoked = false));
    const { hostId } = asRecord(saved);
    return hostId ? { type: "oauth", hostId } : undefined;
  });
  return revoked;
}
