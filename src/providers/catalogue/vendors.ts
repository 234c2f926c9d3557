import type { Places } from "../../host/places.ts";
import { firstSet } from "../auth/access.ts";
import type { ModelsFile } from "./models-file.ts";
import { VENDORS, type Vendor } from "./vendor-list.ts";

/** A variable in a vendor's address. */
export const ADDRESS_VARIABLE = /\{(\w+)\}/g;

export function findVendor(name: string): Vendor | undefined {
  const lower = name.toLowerCase();
  return VENDORS.find((vendor) => vendor.id === lower || vendor.aliases?.includes(lower));
}

/**
 * A vendor as it serves one model. Beside the main vendors, which `models.json` amends, a provider that is declared
 * there with its own address and models is the user's own, whatever its name.
 */
export function vendorFor(file: ModelsFile, provider: string, id = ""): Vendor | undefined {
  const vendor = findVendor(provider);
  const declared = file.providers.get(provider);
  if (!vendor || ((vendor.picked || vendor.access) && declared?.baseUrl && declared.models)) return undefined;
  return { ...vendor, ...vendor.routes?.find(({ models }) => models.test(id)) };
}

/** The first variable that the vendor's address needs and lacks. */
export function unsetAddressVariable(vendor: Vendor, env: Places["env"]): string | undefined {
  if (firstSet(env, vendor.baseUrlVariables)) return undefined;
  if (vendor.setUpBy) return firstSet(env, vendor.setUpBy) ? undefined : vendor.setUpBy[0];
  const names = [...vendor.baseUrl.matchAll(ADDRESS_VARIABLE)].flatMap((match) => match[1] ?? []);
  return names.find((name) => !firstSet(env, [name]));
}

/** The provider of a model behind `--base-url`, when the server is of no kind that we know. */
export const CUSTOM = "custom";

/** The provider id of the embedded model. */
export const LOCAL = "local";

export const SERVER_KINDS = ["llama.cpp", "ollama", "lm-studio", "vllm"] as const;
export type ServerKind = (typeof SERVER_KINDS)[number];

/** The environment variable that holds each server's key, if it needs one. */
export const SERVER_KEY_VARIABLES: Readonly<Record<string, string>> = {
  [CUSTOM]: "WEFT_API_KEY",
  "llama.cpp": "LLAMA_API_KEY",
  "lm-studio": "LM_API_TOKEN",
  vllm: "VLLM_API_KEY",
};
