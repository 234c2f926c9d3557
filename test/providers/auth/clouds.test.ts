import { chmodSync } from "node:fs";
import { join } from "node:path";
import { AnthropicBedrockMantle } from "@anthropic-ai/bedrock-sdk";
import { AnthropicFoundry } from "@anthropic-ai/foundry-sdk";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { GoogleGenAI } from "@google/genai";
import { OAuth2Client } from "google-auth-library";
import OpenAI from "openai";
import { bedrock } from "openai/providers/bedrock/aws";
import { describe, expect, test } from "vitest";
import { connectionTo } from "../../../src/providers/catalogue/connection.ts";
import { readModelsFile } from "../../../src/providers/catalogue/models-file.ts";
import { stage } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { AWS, KEY, startClouds, TOKEN } from "../../support/servers/clouds.ts";
import { chosen, home, serve } from "../catalogue/setting.ts";

test("the clouds' own clients take the stand-in for the real thing, and a wrong signature is refused", async () => {
  const { url } = await startClouds();
  const content = [{ type: "text" as const, text: "hi" }];
  const hello = { model: "claude-sonnet-5-5", max_tokens: 100, messages: [{ role: "user" as const, content }] };
  const aws = {
    awsRegion: AWS.region,
    awsAccessKey: AWS.id,
    awsSessionToken: AWS.session,
    baseURL: `${url}/bedrock/anthropic`,
  };
  const authClient = new OAuth2Client();
  authClient.setCredentials({ access_token: TOKEN });
  for (const client of [
    new AnthropicBedrockMantle({ ...aws, awsSecretAccessKey: AWS.secret }),
    new AnthropicVertex({ authClient, projectId: "acme", region: "us-east5", baseURL: `${url}/vertex/v1` }),
    new AnthropicFoundry({ apiKey: KEY, baseURL: `${url}/azure/anthropic` }),
    new AnthropicFoundry({ azureADTokenProvider: async () => TOKEN, baseURL: `${url}/azure/anthropic` }),
  ]) {
    expect(await client.messages.stream(hello).finalText()).toContain("marigold");
  }
  const forged = new AnthropicBedrockMantle({ ...aws, awsSecretAccessKey: "another" });
  await expect(forged.messages.stream(hello).finalText()).rejects.toThrow("403");

  const keys = { accessKeyId: AWS.id, secretAccessKey: AWS.secret, sessionToken: AWS.session };
  for (const client of [
    new OpenAI({
      provider: bedrock({ ...keys, region: AWS.region, endpoint: "mantle", baseURL: `${url}/bedrock/openai/v1` }),
    }),
    new OpenAI({ apiKey: TOKEN, baseURL: `${url}/azure/openai/v1` }),
  ]) {
    const stream = client.responses.stream({
      model: "gpt-6.2-sol",
      store: false,
      input: [{ role: "user", content: "hi" }],
    });
    expect(JSON.stringify((await stream.finalResponse()).output)).toContain("marigold");
  }

  const httpOptions = { baseUrl: `${url}/vertex`, apiVersion: "v1" };
  const google = new GoogleGenAI({
    vertexai: true,
    project: "acme",
    location: "us-east5",
    googleAuthOptions: { authClient },
    httpOptions,
  });
  let text = "";
  for await (const chunk of await google.models.generateContentStream({ model: "gemini-3.8-flash", contents: "hi" }))
    text += chunk.text ?? "";
  expect(text).toContain("marigold");
});

/** The built command, with credentials for each cloud where its own tools keep them. No chain can leave loopback. */
async function world() {
  const [{ home, env, weft }, clouds] = [await stage(), await startClouds()];
  const { url } = clouds;
  put(join(home, ".aws/config"), `[profile work]\nregion = ${AWS.region}\n`);
  const keys = `aws_access_key_id=${AWS.id}\naws_secret_access_key=${AWS.secret}\naws_session_token=${AWS.session}`;
  put(join(home, ".aws/credentials"), `[work]\n${keys}\n`);
  put(join(home, "bin/az"), `#!/bin/sh\necho '{"accessToken":"${TOKEN}","expires_on":9999999999}'\n`);
  chmodSync(join(home, "bin/az"), 0o755);
  Object.assign(env, {
    PATH: `${join(home, "bin")}:${env.PATH}`,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_PROFILE: "work",
    AWS_BEDROCK_BASE_URL: `${url}/bedrock/openai/v1`,
    ANTHROPIC_BEDROCK_MANTLE_BASE_URL: `${url}/bedrock/anthropic`,
    GCE_METADATA_HOST: new URL(url).host,
    METADATA_SERVER_DETECTION: "assume-present",
    GOOGLE_CLOUD_PROJECT: "acme",
    GOOGLE_CLOUD_LOCATION: "us-east5",
    GOOGLE_VERTEX_BASE_URL: `${url}/vertex/v1`,
    ANTHROPIC_VERTEX_BASE_URL: `${url}/vertex/v1`,
    AZURE_TOKEN_CREDENTIALS: "AzureCliCredential",
    AZURE_OPENAI_BASE_URL: `${url}/azure/openai/v1`,
    ANTHROPIC_FOUNDRY_BASE_URL: `${url}/azure/anthropic`,
  });
  return { ...clouds, home, weft };
}

describe("the built command", () => {
  test.each<[string, Record<string, string>]>([
    ["bedrock", {}],
    ["bedrock/eu.anthropic.claude-opus-5-5", {}],
    ["bedrock/openai.gpt-6.2-sol", { AWS_BEARER_TOKEN_BEDROCK: KEY, AWS_PROFILE: "" }],
    ["vertex/claude-sonnet-5-5", {}],
    ["vertex", {}],
    ["azure", {}],
    ["azure/claude-sonnet-5-5", { ANTHROPIC_FOUNDRY_API_KEY: KEY, AZURE_OPENAI_API_KEY: "for-the-other-resource" }],
  ])("streams, calls, caches and rebuilds on %s", async (model, more) => {
    const { weft } = await world();
    const { stdout, stderr, code } = await weft(["models", "--check", model, "--json"], { more });
    const { checks, notes, cost } = JSON.parse(stdout || `{"notes":${JSON.stringify(stderr)}}`);
    expect({ checks, notes, code }).toMatchObject({ checks: Array(4).fill({ status: "ok" }), notes: [], code: 0 });
    expect(cost).toBeGreaterThan(0);
  });

  test.each<[string, Record<string, string>, string]>([
    ["bedrock", { AWS_PROFILE: "", AWS_REGION: AWS.region }, "aws sso login"],
    ["vertex", { METADATA_SERVER_DETECTION: "none" }, "gcloud auth application-default login"],
    ["azure", { AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential" }, "az login"],
  ])("names the remedy when %s has no credentials, and sends nothing", async (model, more, remedy) => {
    const { weft, seen } = await world();
    const { stderr, code } = await weft(["-p", "hi", "--no-sandbox", "--model", model], { more });
    expect([code, stderr, seen]).toEqual([1, expect.stringContaining(remedy), []]);
  });

  test("assumes a role in the model's region, and AWS's libraries print nothing", async () => {
    const { weft, home } = await world();
    const keys = `<AccessKeyId>${AWS.id}</AccessKeyId><SecretAccessKey>${AWS.secret}</SecretAccessKey><SessionToken>${AWS.session}</SessionToken>`;
    const answer = `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
    const sts = await serve({ "/": (_, response) => response.end(answer) });
    put(join(home, ".aws/config"), "[profile role]\nrole_arn = arn:aws:iam::1:role/r\nsource_profile = work\n");
    const more = { AWS_PROFILE: "role", AWS_DEFAULT_REGION: AWS.region, AWS_ENDPOINT_URL: sts.url };
    const { stderr, code } = await weft(["models", "--check", "bedrock"], { more });
    expect([code, stderr]).toEqual([0, expect.stringMatching(/^Sending .*\n$/)]);
    expect(sts.seen[0].headers.authorization).toContain(`/${AWS.region}/sts/`);
  });

  test("looks for no cloud's credentials unless its model is chosen", async () => {
    const { weft, seen, home } = await world();
    put(join(home, ".weft/models.json"), "{}");
    expect((await weft(["models"])).stdout).toMatch(/✓ +google-vertex\/claude-sonnet-5-5 .*not tried/);
    expect((await weft(["-p", "hi"])).stderr).toContain("No model is set up");
    expect((await weft(["-p", "hi", "--model", "claude-sonnet-5-5"])).stderr).toContain("no key for anthropic");
    expect(seen).toEqual([]);
  });
});

test.each<[string, Record<string, string>, object]>([
  ["amazon-bedrock/anthropic.claude-sonnet-5-5", {}, { baseUrl: "https://bedrock-mantle.eu-west-1.api.aws/anthropic" }],
  ["amazon-bedrock/openai.gpt-6.2-sol", {}, { baseUrl: "https://bedrock-mantle.eu-west-1.api.aws/openai/v1" }],
  [
    "amazon-bedrock/global.anthropic.claude-opus-5-6",
    {},
    { baseUrl: "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic" },
  ],
  [
    "google-vertex/gemini-4-argon",
    {},
    { baseUrl: "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google" },
  ],
  [
    "google-vertex/gemini-4-argon",
    { GOOGLE_CLOUD_API_KEY: KEY },
    { baseUrl: "https://aiplatform.googleapis.com/v1/publishers/google", apiKey: KEY },
  ],
  [
    "google-vertex/claude-opus-5-5",
    { CLOUD_ML_REGION: "eu", ANTHROPIC_VERTEX_PROJECT_ID: "q" },
    { baseUrl: "https://aiplatform.eu.rep.googleapis.com/v1/projects/q/locations/eu/publishers/anthropic" },
  ],
  [
    "google-vertex/claude-opus-5-5",
    { CLOUD_ML_REGION: "us-east5" },
    { baseUrl: expect.stringContaining("https://us-east5-aiplatform.googleapis.com/v1/") },
  ],
  [
    "azure/gpt-5.5",
    { AZURE_OPENAI_RESOURCE_NAME: "r", AZURE_OPENAI_API_KEY: KEY },
    { baseUrl: "https://r.openai.azure.com/openai/v1", keyHeader: "api-key", authorize: undefined },
  ],
  [
    "azure/gpt-5.5",
    { AZURE_OPENAI_ENDPOINT: "https://r.openai.azure.com/", AZURE_OPENAI_DEPLOYMENT_NAME_MAP: "o3=a, gpt-5.5=b" },
    { baseUrl: "https://r.openai.azure.com/openai/v1", deployment: "b" },
  ],
  [
    "azure/claude-opus-5-5",
    { ANTHROPIC_FOUNDRY_RESOURCE: "r" },
    { baseUrl: "https://r.services.ai.azure.com/anthropic" },
  ],
])("the address of %s follows the cloud's own variables (%#)", async (name, env, expected) => {
  const places = home({}, { AWS_REGION: "eu-west-1", GOOGLE_CLOUD_PROJECT: "p", ...env });
  const [provider, id] = name.split("/");
  expect(await connectionTo({ places, file: await readModelsFile(places) }, provider, id)).toMatchObject(expected);
});

test.each([
  ["azure", {}, "Set AZURE_OPENAI_RESOURCE_NAME, AZURE_OPENAI_BASE_URL or AZURE_OPENAI_ENDPOINT"],
  ["azure", { AZURE_OPENAI_RESOURCE_NAME: "https://r.example" }, "must be a name"],
  ["bedrock", { AWS_REGION: "example.com/" }, "needs a region"],
  ["vertex", { GOOGLE_CLOUD_LOCATION: "example.com/" }, "must name a location"],
])("%s says what is wrong with its variables (%#)", async (name, env, problem) => {
  await expect(chosen(home({}, env), { name })).rejects.toThrow(problem);
});
