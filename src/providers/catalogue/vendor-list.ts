import type { Api, Endpoint } from "../endpoint.ts";

type Route = {
  api: Api;
  /** `{NAME}` stands for that environment variable. It is empty if `access` works the address out. */
  baseUrl: string;
  /** The environment variables that point the vendor's own clients at another address. */
  baseUrlVariables?: string[];
  keyVariables: string[];
  keyHeader?: string;
};

export type Vendor = Route & {
  id: string;
  aliases?: string[];
  defaultModel: string;
  /** What differs for some of its models. The first match counts. */
  routes?: ({ models: RegExp } & Partial<Route>)[];
  /**
   * When it is taken without being named. Unless this says otherwise, that is as soon as it has a key.
   * `last`: only if no local server answers. `never`: its credentials may be there for another purpose.
   */
  picked?: "last" | "never";
  /** Holds a bearer token for a gateway. It is never sent to the vendor itself. */
  tokenVariable?: string;
  /** Holds more headers, one `Name: value` on each line. */
  headersVariable?: string;
  /** Its key serves other programs too, so commands still get the variable. */
  sharesKey?: boolean;
  /** The module of `auth/` that stands in for a key. */
  access?: "bedrock" | "vertex" | "azure" | "chatgpt";
  /** Any of these shows that a cloud is set up. */
  setUpBy?: string[];
  /** Whose entries in the catalogue it takes, if it has none of its own. */
  resells?: string[];
  /** It is a subscription, whose limits are shown at this address. */
  usageUrl?: string;
  remedies?: Endpoint["remedies"];
};

const CHAT = "openai-completions";
const RESPONSES = "openai-responses";
const MESSAGES = "anthropic-messages";
const GEMINI = "google-generative-ai";

const CHATGPT_USAGE = "https://chatgpt.com/settings/usage";
const CLOUDFLARE = "https://gateway.ai.cloudflare.com/v1/{CLOUDFLARE_ACCOUNT_ID}/{CLOUDFLARE_GATEWAY_ID}";
const OPENCODE = "https://opencode.ai/inference";

function keyed(id: string, api: Api, baseUrl: string, keyVariable: string, defaultModel: string): Vendor {
  return { id, api, baseUrl, keyVariables: [keyVariable], defaultModel, picked: "last" };
}

/** In the order in which they are chosen when several have a key. The ids are pi's, where it has the vendor. */
export const VENDORS: readonly Vendor[] = [
  {
    id: "anthropic",
    aliases: ["claude"],
    api: MESSAGES,
    baseUrl: "https://api.anthropic.com",
    baseUrlVariables: ["ANTHROPIC_BASE_URL"],
    keyVariables: ["ANTHROPIC_API_KEY"],
    tokenVariable: "ANTHROPIC_AUTH_TOKEN",
    headersVariable: "ANTHROPIC_CUSTOM_HEADERS",
    defaultModel: "claude-sonnet-5-5",
  },
  {
    id: "chatgpt",
    api: RESPONSES,
    baseUrl: "https://api.openai.com/v1",
    keyVariables: [],
    defaultModel: "gpt-6.2-sol",
    access: "chatgpt",
    usageUrl: CHATGPT_USAGE,
    remedies: {
      noCredit: `See your plan's limits at ${CHATGPT_USAGE}, or choose another model.`,
      badKey: "Check that your plan may be used in other apps, or sign in again with `weft auth chatgpt`.",
    },
  },
  {
    id: "openai",
    api: RESPONSES,
    baseUrl: "https://api.openai.com/v1",
    baseUrlVariables: ["OPENAI_BASE_URL"],
    keyVariables: ["OPENAI_API_KEY"],
    defaultModel: "gpt-6.2-sol",
  },
  {
    id: "google",
    aliases: ["gemini"],
    api: GEMINI,
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    baseUrlVariables: ["GOOGLE_GEMINI_BASE_URL"],
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    defaultModel: "gemini-3.8-flash",
  },
  {
    id: "deepseek",
    api: CHAT,
    baseUrl: "https://api.deepseek.com",
    keyVariables: ["DEEPSEEK_API_KEY"],
    defaultModel: "deepseek-v4-pro",
  },
  {
    id: "openrouter",
    api: CHAT,
    baseUrl: "https://openrouter.ai/api/v1",
    keyVariables: ["OPENROUTER_API_KEY"],
    keyHeader: "authorization",
    defaultModel: "anthropic/claude-sonnet-5.5",
    routes: [{ models: /^~?anthropic\/(?!.*:batch$)/, api: MESSAGES }],
  },
  {
    id: "dashscope",
    aliases: ["qwen"],
    api: CHAT,
    baseUrl: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    baseUrlVariables: ["DASHSCOPE_BASE_URL"],
    keyVariables: ["DASHSCOPE_API_KEY"],
    defaultModel: "qwen3.7-plus",
  },
  {
    id: "moonshotai",
    aliases: ["kimi", "moonshot"],
    api: CHAT,
    baseUrl: "https://api.moonshot.ai/v1",
    baseUrlVariables: ["MOONSHOT_BASE_URL"],
    keyVariables: ["MOONSHOT_API_KEY"],
    defaultModel: "kimi-k2.7-code",
  },
  {
    id: "zai",
    aliases: ["glm"],
    api: CHAT,
    baseUrl: "https://api.z.ai/api/paas/v4",
    baseUrlVariables: ["ZAI_BASE_URL"],
    keyVariables: ["ZAI_API_KEY"],
    defaultModel: "glm-5.3",
    remedies: {
      noCredit:
        "Add credit, or choose another model. A Coding Plan key needs " +
        "ZAI_BASE_URL=https://api.z.ai/api/coding/paas/v4, and Z.ai allows that plan only in the tools that it lists.",
    },
  },

  keyed("xai", RESPONSES, "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.7"),
  keyed("meta", RESPONSES, "https://api.meta.ai/v1", "META_API_KEY", "muse-spark-1.3"),
  keyed("mistral", CHAT, "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-medium-latest"),
  keyed("minimax", MESSAGES, "https://api.minimax.io/anthropic", "MINIMAX_API_KEY", "MiniMax-M3"),
  keyed("minimax-cn", MESSAGES, "https://api.minimaxi.com/anthropic", "MINIMAX_CN_API_KEY", "MiniMax-M3"),
  keyed("xiaomi", CHAT, "https://api.xiaomimimo.com/v1", "XIAOMI_API_KEY", "mimo-v2.6-pro"),
  keyed("ant-ling", CHAT, "https://api.ant-ling.com/v1", "ANT_LING_API_KEY", "Ling-3.1-flash"),
  keyed("groq", CHAT, "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"),
  keyed("cerebras", CHAT, "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", "gpt-oss-120b"),
  keyed("together", CHAT, "https://api.together.ai/v1", "TOGETHER_API_KEY", "moonshotai/Kimi-K3"),
  keyed("baseten", CHAT, "https://inference.baseten.co/v1", "BASETEN_API_KEY", "zai-org/GLM-5.3"),
  keyed(
    "fireworks",
    CHAT,
    "https://api.fireworks.ai/inference/v1",
    "FIREWORKS_API_KEY",
    "accounts/fireworks/models/kimi-k3",
  ),
  keyed(
    "nvidia",
    CHAT,
    "https://integrate.api.nvidia.com/v1",
    "NVIDIA_API_KEY",
    "nvidia/nemotron-3.5-super-vl-120b-a12b",
  ),
  {
    ...keyed(
      "vercel-ai-gateway",
      CHAT,
      "https://ai-gateway.vercel.sh/v1",
      "AI_GATEWAY_API_KEY",
      "anthropic/claude-sonnet-5.5",
    ),
    aliases: ["vercel"],
    routes: [{ models: /^anthropic\//, api: MESSAGES }],
  },
  {
    ...keyed("opencode", CHAT, `${OPENCODE}/openai/v1`, "OPENCODE_API_KEY", "claude-sonnet-5-5"),
    routes: [
      { models: /^(claude|qwen3\.[5-7]|qwen3\.8-flash)/, api: MESSAGES, baseUrl: `${OPENCODE}/anthropic` },
      { models: /^gemini/, api: GEMINI, baseUrl: `${OPENCODE}/google/v1beta` },
      { models: /^(gpt|grok|muse)/, api: RESPONSES },
    ],
  },
  {
    ...keyed("moonshotai-cn", CHAT, "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY", "kimi-k2.7-code"),
    picked: "never",
    resells: ["moonshotai"],
  },
  {
    ...keyed("huggingface", CHAT, "https://router.huggingface.co/v1", "HF_TOKEN", "moonshotai/Kimi-K2.7-Code"),
    picked: "never",
    sharesKey: true,
  },
  {
    id: "cloudflare-workers-ai",
    api: CHAT,
    baseUrl: "https://api.cloudflare.com/client/v4/accounts/{CLOUDFLARE_ACCOUNT_ID}/ai/v1",
    keyVariables: ["CLOUDFLARE_API_KEY"],
    defaultModel: "@cf/zai-org/glm-5.3",
    picked: "never",
    sharesKey: true,
  },
  {
    ...keyed("cloudflare-ai-gateway", CHAT, `${CLOUDFLARE}/compat`, "CLOUDFLARE_API_KEY", "claude-sonnet-5-5"),
    keyHeader: "cf-aig-authorization",
    routes: [
      { models: /^claude/, api: MESSAGES, baseUrl: `${CLOUDFLARE}/anthropic` },
      { models: /^(gpt|o\d)/, api: RESPONSES, baseUrl: `${CLOUDFLARE}/openai` },
    ],
    picked: "never",
    sharesKey: true,
  },

  {
    id: "amazon-bedrock",
    aliases: ["bedrock"],
    api: RESPONSES,
    baseUrl: "",
    baseUrlVariables: ["AWS_BEDROCK_BASE_URL"],
    keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
    keyHeader: "authorization",
    defaultModel: "anthropic.claude-sonnet-5-5",
    routes: [{ models: /anthropic\.|^arn:/, api: MESSAGES, baseUrlVariables: ["ANTHROPIC_BEDROCK_MANTLE_BASE_URL"] }],
    picked: "never",
    access: "bedrock",
    setUpBy: ["AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"],
    remedies: { badKey: "Sign in to AWS again, as with `aws sso login`, and check that your role may use this model." },
  },
  {
    id: "google-vertex",
    aliases: ["vertex"],
    api: GEMINI,
    baseUrl: "",
    baseUrlVariables: ["GOOGLE_VERTEX_BASE_URL"],
    keyVariables: ["GOOGLE_CLOUD_API_KEY"],
    defaultModel: "gemini-3.8-flash",
    routes: [{ models: /^claude/, api: MESSAGES, baseUrlVariables: ["ANTHROPIC_VERTEX_BASE_URL"], keyVariables: [] }],
    picked: "never",
    access: "vertex",
    setUpBy: ["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_APPLICATION_CREDENTIALS"],
    resells: ["google", "anthropic"],
    remedies: { badKey: "Run `gcloud auth application-default login`, and check that the project may use this model." },
  },
  {
    id: "azure",
    aliases: ["foundry"],
    api: RESPONSES,
    baseUrl: "https://{AZURE_OPENAI_RESOURCE_NAME}.openai.azure.com/openai/v1",
    baseUrlVariables: ["AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT"],
    keyVariables: ["AZURE_OPENAI_API_KEY"],
    keyHeader: "api-key",
    defaultModel: "gpt-6.2-sol",
    routes: [
      {
        models: /claude/,
        api: MESSAGES,
        baseUrl: "https://{ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com/anthropic",
        baseUrlVariables: ["ANTHROPIC_FOUNDRY_BASE_URL"],
        keyVariables: ["ANTHROPIC_FOUNDRY_API_KEY"],
        keyHeader: "x-api-key",
      },
    ],
    picked: "never",
    access: "azure",
    resells: ["openai", "anthropic"],
    remedies: { badKey: "Check the key, or run `az login` with a role that may use this deployment." },
  },
];
