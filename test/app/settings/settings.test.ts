import { join } from "node:path";
import { expect, test } from "vitest";
import { placesOf } from "../../../src/app/settings/places.ts";
import { loadSettings } from "../../../src/app/settings/settings.ts";
import { scratch } from "../../support/scratch.ts";

async function load(home: Record<string, string | Uint8Array>, project: Record<string, string> = {}, trusted = true) {
  const places = placesOf({ workspace: scratch(project), env: { HOME: scratch(home) } });
  const { settings, warnings, untrusted } = await loadSettings(places, trusted);
  return { settings, warnings, untrusted };
}

const CLEAN = '{\n  "theme": "深色主题",\n  "compaction": { "policy": "frugal" }\n}\n';

test.each([
  ["a BOM and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
  ["GBK", Buffer.from(CLEAN.replace("深色主题", "\xc9\xee\xc9\xab\xd6\xf7\xcc\xe2"), "latin1")],
  ["comments and a trailing comma", `// mine\n${CLEAN.replace('" }', '" /* cheap */ },')}`],
  ["other letter cases", CLEAN.replace("compaction", "Compaction").replace("frugal", "Frugal")],
])("settings saved with %s read as a clean file does", async (_, content) => {
  expect(await load({ ".weft/settings.json": content })).toEqual(await load({ ".weft/settings.json": CLEAN }));
});

test("the project's win over the user's, and those over pi's, but no deny rule is lost", async () => {
  const { settings, warnings } = await load(
    {
      ".pi/agent/settings.json":
        '{ "compaction": { "reserveTokens": 1, "keepRecentTokens": 2 }, "notices": { "cacheMisses": true }, "theme": "pi", "other": 1 }',
      ".weft/settings.json":
        '{ "compaction": { "reserveTokens": 3, "policy": "full" }, "permissions": { "deny": ["bash(rm *)"] } }',
    },
    { ".weft/settings.json": '{ "compaction": { "policy": "frugal" }, "permissions": { "deny": [] } }' },
  );
  expect(settings).toMatchObject({
    compaction: { reserveTokens: 3, keepRecentTokens: 2, policy: "frugal" },
    showCacheMissNotices: true,
    permissions: { deny: ["bash(rm *)"] },
  });
  expect([settings.theme, warnings]).toEqual([undefined, []]);
});

test("an untrusted project's settings are left out, and named", async () => {
  expect(await load({}, { ".weft/settings.json": '{ "approval": "never" }' }, false)).toEqual({
    settings: (await load({}, { ".weft/settings.json": "{}" })).settings,
    warnings: [],
    untrusted: [expect.stringContaining(join(".weft", "settings.json"))],
  });
});

test("a mistyped setting gets a suggestion, and stops weft only if it would drop a guard", async () => {
  const { warnings } = await load({ ".weft/settings.json": '{\n"compaction": {\n"reserveToken": 5 } }' });
  expect(warnings).toEqual([
    expect.stringMatching(/settings.json:3: there is no setting compaction.reserveToken. Did you mean reserveTokens\?/),
  ]);
  await expect(load({ ".weft/settings.json": '{ "permisions": {} }' })).rejects.toThrow("Did you mean permissions?");
});

test("a fault names its file and line, and one in pi's file is only a warning", async () => {
  await expect(load({ ".weft/settings.json": '{\n"theme": "a"\n"approval": "never" }' })).rejects.toThrow(
    "settings.json:3: this is not valid JSON (comma expected)",
  );
  await expect(load({ ".weft/settings.json": '{\n"retry": { "maxRetries": -1 } }' })).rejects.toThrow(
    "settings.json:2: retry.maxRetries must be at least 0",
  );
  expect((await load({ ".pi/agent/settings.json": "{ nope" })).warnings).toEqual([
    expect.stringContaining("pi's settings there are not used"),
  ]);
});
