import * as acp from "@agentclientprotocol/sdk";
import { placesOf } from "../../app/settings/places.ts";
import { CHATGPT } from "../../providers/auth/chatgpt.ts";
import { tell } from "../output.ts";

/** An editor that can show a terminal runs `weft acp auth` in it. */
export function authMethods({ auth }: acp.ClientCapabilities): acp.AuthMethod[] {
  const plan = { id: CHATGPT, name: "Continue with ChatGPT", description: "Use your ChatGPT plan" };
  const key = { id: "key", name: "Enter an API key", description: "For Anthropic, OpenAI, Google or another provider" };
  return auth?.terminal ? [plan, { type: "terminal", ...key, args: ["auth"] }] : [plan];
}

export async function authenticateEditor({ methodId }: acp.AuthenticateRequest, signal: AbortSignal): Promise<void> {
  if (methodId !== CHATGPT) throw acp.RequestError.invalidParams(undefined, "methodId must be chatgpt");
  const { signIn } = await import("../../providers/auth/sign-in.ts");
  await signIn(placesOf({}), { browser: true, signal, show: (url) => tell(`Continue with ChatGPT at ${url}`) });
}
