import type { GoogleAuth } from "google-auth-library";
import { UsageError } from "../../parse/parse.ts";
import { withVersion } from "../catalogue/address.ts";
import { type Access, type AccessRequest, firstSet, fromChain, noCredentials } from "./access.ts";

const CLOUD = "Google Cloud";
const REMEDY =
  "Run `gcloud auth application-default login` or set GOOGLE_APPLICATION_CREDENTIALS, and set GOOGLE_CLOUD_PROJECT.";

export async function access({ places: { env }, api, baseUrl, hasKey }: AccessRequest): Promise<Access> {
  const claude = api === "anthropic-messages";
  const setting = (forClaude: string, general: string): string | undefined =>
    firstSet(env, claude ? [forClaude, general] : [general, forClaude]);
  // A key belongs to one project, and works only at the global address.
  if (hasKey && !claude) return { baseUrl: `${withVersion(baseUrl ?? originOf("global"))}/publishers/google` };

  const location = setting("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION") ?? "global";
  if (!/^[a-z\d-]+$/.test(location)) {
    throw new UsageError("GOOGLE_CLOUD_LOCATION and CLOUD_ML_REGION must name a location, such as global or us-east5");
  }
  const project = setting("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT") ?? (await defaultProject());
  const path = `projects/${encodeURIComponent(project)}/locations/${location}/publishers/${claude ? "anthropic" : "google"}`;
  return {
    baseUrl: `${withVersion(baseUrl ?? originOf(location))}/${path}`,
    authorize: fromChain(CLOUD, REMEDY, async () => {
      const auth = await googleAuth(project);
      return async () => Object.fromEntries(await auth.getRequestHeaders());
    }),
  };
}

function originOf(location: string): string {
  if (location === "global") return "https://aiplatform.googleapis.com";
  const isMultiRegion = !location.includes("-");
  return `https://${isMultiRegion ? `aiplatform.${location}.rep` : `${location}-aiplatform`}.googleapis.com`;
}

async function googleAuth(projectId?: string): Promise<GoogleAuth> {
  const { GoogleAuth } = await import("./google-sdk.ts");
  return new GoogleAuth({ projectId, scopes: "https://www.googleapis.com/auth/cloud-platform" });
}

async function defaultProject(): Promise<string> {
  try {
    return await (await googleAuth()).getProjectId();
  } catch (error) {
    throw noCredentials(CLOUD, REMEDY, error);
  }
}
