import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { onTestFinished } from "vitest";
import { capable } from "./clouds.ts";
import { type Admission, type Incoming, startFront } from "./front.ts";
import { startResponsesServer } from "./responses.ts";

const RESOURCE = "https://api.openai.com/v1";
const REFUSED_FIELDS = ["max_output_tokens", "temperature", "prompt_cache_options", "prompt_cache_retention"];
const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

/** Sign in with ChatGPT and the Responses API behind it, as OpenAI's pages describe them. */
export async function startChatGpt() {
  const model = await startResponsesServer({ respond: capable });
  onTestFinished(model.close);
  const state = {
    serial: 0,
    access: "",
    refresh: "",
    refreshes: 0,
    down: false,
    forge: {},
    apiError: undefined as Admission | undefined,
  };
  let asked = new URLSearchParams();

  function tokens(scope = asked.get("scope")): Admission {
    const now = Math.floor(Date.now() / 1000);
    const claims = {
      iss: front.url,
      aud: "oaiapp_1",
      sub: "u",
      email: "a@example.com",
      iat: now,
      exp: now + 60,
      nonce: asked.get("nonce"),
    };
    const unsigned = [{ alg: "RS256" }, { ...claims, ...state.forge }]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const id_token = `${unsigned}.${sign("sha256", Buffer.from(unsigned), privateKey).toString("base64url")}`;
    state.access = `stand-in-access-${++state.serial}`;
    state.refresh = `stand-in-refresh-${state.serial}`;
    return {
      json: {
        access_token: state.access,
        refresh_token: state.refresh,
        id_token,
        token_type: "Bearer",
        expires_in: 3600,
        scope,
        ...state.forge,
      },
    };
  }

  function grant(form: URLSearchParams): Admission {
    const invalid = { status: 400, json: { error: "invalid_grant" } };
    if (state.down) return { status: 503 };
    if (form.get("client_id") !== "oaiapp_1" || form.get("resource") !== RESOURCE) return invalid;
    if (form.get("grant_type") === "refresh_token") {
      state.refreshes++;
      return form.get("refresh_token") === state.refresh
        ? tokens()
        : { status: 401, json: { error: { code: "refresh_token_reused" } } };
    }
    const challenge = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const matches = challenge === asked.get("code_challenge") && form.get("redirect_uri") === asked.get("redirect_uri");
    return matches && form.get("code") === "the-code" ? tokens() : invalid;
  }

  function respond({ headers, raw }: Incoming): Admission {
    if (headers.authorization !== `Bearer ${state.access}`)
      return { status: 401, json: { detail: `Not valid: ${headers.authorization}` } };
    const body = JSON.parse(raw);
    const loose = [...(body.tools ?? []), ...body.input].some(
      ({ type, namespace }) => /^function(_call)?$/.test(type) && !namespace,
    );
    if (loose || REFUSED_FIELDS.some((field) => field in body))
      return { status: 400, json: { error: { code: "subscription_sharing_unsupported_capability" } } };
    return (
      state.apiError ?? {
        to: `${model.url}/responses`,
        body: { ...body, tools: body.tools?.flatMap(({ tools }) => tools) },
      }
    );
  }

  const front = await startFront((request): Admission => {
    const { url, raw } = request;
    const at = (path: string) => `${url.origin}/api/accounts/${path}`;
    switch (url.pathname) {
      case "/.well-known/openid-configuration":
        return {
          json: {
            issuer: url.origin,
            authorization_endpoint: at("authorize"),
            token_endpoint: at("oauth/token"),
            revocation_endpoint: at("oauth/revoke"),
            jwks_uri: at("jwks"),
          },
        };
      case "/api/accounts/jwks":
        return { json: { keys: [publicKey.export({ format: "jwk" })] } };
      case "/api/accounts/authorize": {
        asked = url.searchParams;
        const isNew = asked.get("client_id") === "dynamic_agent_client";
        const valid = /^urn:uuid:/.test(asked.get("ext_agent_host_id") ?? "") && isNew === asked.has("agent_name_hint");
        if (!valid || !/^http:\/\/127\.0\.0\.1:\d+\/auth\/callback$/.test(asked.get("redirect_uri") ?? ""))
          return { status: 400 };
        const location = `${asked.get("redirect_uri")}?code=the-code&state=${asked.get("state")}${isNew ? "&client_id=oaiapp_1" : ""}`;
        return { status: 302, headers: { location } };
      }
      case "/api/accounts/oauth/token":
        return grant(new URLSearchParams(raw));
      case "/api/accounts/oauth/revoke":
        if (new URLSearchParams(raw).get("token") === state.refresh) Object.assign(state, { access: "", refresh: "" });
        return {};
      default:
        return url.pathname === "/v1/responses" ? respond(request) : { status: 404 };
    }
  });
  return { ...front, state, asked: () => Object.fromEntries(asked) };
}
