import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { chooseModel, secretNames, secretValues } from "../../../src/providers/catalogue/choose.ts";
import { saveKey } from "../../../src/providers/catalogue/keys.ts";
import { chosen, HELLO, home, QUIETLY, serve } from "./setting.ts";

function withKey(apiKey: string, baseUrl = "https://models.example/v1", headers = {}) {
  return {
    "models.json": { providers: { mine: { baseUrl, apiKey, headers, models: [{ id: "m", contextWindow: 9000 }] } } },
  };
}

test.each([
  ["literal-key", "literal-key"],
  ["$MY_KEY", "from-variable"],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the file's syntax
  ["sk-${MY_KEY}-$$", "sk-from-variable-$"],
  ["!echo from-command", "from-command"],
])("the key %s is sent as %s", async (written, sent) => {
  const server = await serve({});
  const { provider, keys } = await chosen(home(withKey(written, server.url), { MY_KEY: "from-variable\n" }));
  await provider.complete(HELLO, QUIETLY);
  expect(server.seen[0]?.headers.authorization).toBe(`Bearer ${sent}`);
  expect(keys).toEqual([sent]);
});

test("a failed key command is reported without its text or output", async () => {
  const error = await chooseModel({ places: home(withKey("!echo hunter2 && exit 3")) }).catch(String);
  expect(error).toContain("failed with status 3");
  expect(error).not.toContain("hunter2");
});

test("a saved key is private, keeps the other entries, and wins over the environment", async () => {
  const places = home({ "auth.json": { other: { type: "oauth", access: "x" } } }, { MOONSHOT_API_KEY: "old" });
  const { provider, path } = await saveKey(places, "Kimi", " sk-new\n");
  expect(provider).toBe("moonshotai");
  expect(JSON.parse(readFileSync(path, "utf8"))).toEqual({
    other: { type: "oauth", access: "x" },
    moonshotai: { type: "api_key", key: "sk-new" },
  });
  if (process.platform !== "win32") expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readdirSync(places.weftHome)).toEqual(["auth.json"]);
  expect((await chosen(places)).keys).toEqual(["sk-new"]);
});

test("saving never overwrites a broken auth.json, nor takes a mistyped provider or an empty key", async () => {
  const places = home({ "auth.json": '{"openai": ' });
  await expect(saveKey(places, "openai", "sk-new")).rejects.toThrow("auth.json:1");
  await expect(saveKey(places, "opnai", "sk-new")).rejects.toThrow("Did you mean openai?");
  await expect(saveKey(places, "openai", "  ")).rejects.toThrow("Nothing was saved");
  expect(readFileSync(join(places.weftHome, "auth.json"), "utf8")).toBe('{"openai": ');
});

test("secrets are the usual variables and those the files name, but not placeholders or other headers", () => {
  const headers = { Authorization: "Bearer $GATEWAY_TOKEN", "X-User": "$USER", "X-Api-Key": "literal-header-key" };
  const files = {
    ...withKey("$MY_KEY", undefined, headers),
    "auth.json": { a: { key: "saved-0123456789" }, b: { key: "none" } },
  };
  const places = home(files, {
    MY_KEY: "mine-0123456789",
    OPENAI_API_KEY: "openai-0123456789",
    USER: "someone-with-a-long-name",
  });
  expect(secretNames(places)).toEqual(expect.arrayContaining(["ANTHROPIC_API_KEY", "MY_KEY", "GATEWAY_TOKEN"]));
  expect(secretNames(places)).not.toContain("USER");
  expect(secretValues(places, ["printed-0123456789"]).sort()).toEqual([
    "literal-header-key",
    "mine-0123456789",
    "openai-0123456789",
    "printed-0123456789",
    "saved-0123456789",
  ]);
});
