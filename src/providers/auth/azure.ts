import { type Access, type AccessRequest, fromChain } from "./access.ts";

const SCOPE = "https://ai.azure.com/.default";
const REMEDY = "Run `az login`, or set AZURE_OPENAI_API_KEY or ANTHROPIC_FOUNDRY_API_KEY.";

export async function access({ places, id, api, baseUrl, hasKey }: AccessRequest): Promise<Access> {
  // The portal shows a resource's address without the API's path.
  const path = api === "anthropic-messages" ? "/anthropic" : "/openai/v1";
  const deployments = places.env.AZURE_OPENAI_DEPLOYMENT_NAME_MAP?.split(",").map((pair) => pair.split("="));
  return {
    baseUrl: baseUrl?.replace(/^(https?:\/\/[^/]+)(\/openai)?$/, `$1${path}`),
    deployment: deployments?.find(([model]) => model?.trim() === id)?.[1]?.trim(),
    authorize: hasKey
      ? undefined
      : fromChain("Azure", REMEDY, async () => {
          const { DefaultAzureCredential, getBearerTokenProvider } = await import("./azure-sdk.ts");
          const token = getBearerTokenProvider(new DefaultAzureCredential(), SCOPE);
          return async () => ({ authorization: `Bearer ${await token()}` });
        }),
  };
}
