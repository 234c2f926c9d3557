import { agentFor } from "../../host/http/client.ts";
import type { Places } from "../../host/places.ts";
import { UsageError } from "../../parse/parse.ts";
import type { Authorize } from "../endpoint.ts";
import { type Access, type AccessRequest, firstSet, fromChain } from "./access.ts";

const REMEDY = "Run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK.";

export async function access({ places, id, api, baseUrl, hasKey }: AccessRequest): Promise<Access> {
  if (baseUrl && hasKey) return {};
  const region = await regionOf(places.env);
  // An inference profile, such as `us.anthropic.…`, and a versioned id are served only by bedrock-runtime.
  const runtime = !/^(anthropic|openai)\.[^:]+$/.test(id);
  const host = runtime ? `bedrock-runtime.${region}.amazonaws.com` : `bedrock-mantle.${region}.api.aws`;
  const service =
    baseUrl?.includes("bedrock-runtime") || (runtime && !baseUrl?.includes("bedrock-mantle"))
      ? "bedrock"
      : "bedrock-mantle";
  return {
    baseUrl: baseUrl ?? `https://${host}/${api === "anthropic-messages" ? "anthropic" : "openai/v1"}`,
    authorize: hasKey ? undefined : signer(service, region, places.env),
  };
}

async function regionOf(env: Places["env"]): Promise<string> {
  let region = firstSet(env, ["AWS_REGION", "AWS_DEFAULT_REGION"]);
  if (!region) {
    const { configFile } = await (await import("./aws-sdk.ts")).loadSharedConfigFiles({ ignoreCache: true });
    region = configFile[env.AWS_PROFILE || "default"]?.region;
  }
  if (region && /^[a-z\d-]+$/.test(region)) return region;
  throw new UsageError("Bedrock needs a region, such as us-east-1. Set AWS_REGION, or region in your AWS profile");
}

function signer(service: string, region: string, env: Places["env"]): Authorize {
  return fromChain("AWS", REMEDY, async () => {
    const { defaultProvider, Sha256, SignatureV4 } = await import("./aws-sdk.ts");
    // AWS's clients do not read the proxy variables themselves.
    const httpsAgent = await agentFor(new URL(`https://sts.${region}.amazonaws.com`), env);
    const credentials = defaultProvider({
      ignoreCache: true,
      clientConfig: { requestHandler: { httpsAgent } },
      // A role is otherwise assumed in us-east-1, which a company may forbid.
      parentClientConfig: { region: async () => region },
    });
    const signature = new SignatureV4({ service, region, credentials, sha256: Sha256 });
    return async ({ url, body }) => {
      const { protocol, hostname, host, pathname: path } = url;
      const query = Object.fromEntries(url.searchParams);
      const signed = await signature.sign({ method: "POST", protocol, hostname, path, query, headers: { host }, body });
      const { host: _, ...added } = signed.headers;
      return added;
    };
  });
}
