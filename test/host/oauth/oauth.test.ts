import { readdirSync, statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createTextFilter } from "../../../src/app/safety/text-filter.ts";
import { authPath, readAuthFile, updateAuthEntry } from "../../../src/host/oauth/auth-file.ts";
import { listenForRedirect } from "../../../src/host/oauth/redirect.ts";
import { home } from "../../providers/catalogue/setting.ts";

test("changes to auth.json take turns, and one that fails changes nothing", async () => {
  const places = home({ "auth.json": { other: { key: "k" }, gone: {} } });
  const count = () => updateAuthEntry(places, "count", async (saved = 0) => Number(await saved) + 1);
  await Promise.all([count(), count(), count(), updateAuthEntry(places, "gone", () => undefined)]);
  await expect(updateAuthEntry(places, "count", () => Promise.reject(new Error("No")))).rejects.toThrow("No");
  expect(await readAuthFile(places)).toEqual({ other: { key: "k" }, count: 3 });
  expect(statSync(authPath(places)).mode & 0o777).toBe(0o600);
  expect(readdirSync(places.weftHome)).toEqual(["auth.json"]);
});

test("a token is redacted from the moment it is saved, and after it is replaced", async () => {
  const [places, inUse] = [home(), []];
  const { redact } = createTextFilter(places, () => inUse, expect.unreachable);
  for (const access_token of ["the-first-token", "the-second-token"]) {
    expect(redact(access_token)).toBe(access_token);
    await updateAuthEntry(places, "server", () => ({ access_token }));
    expect(redact(`${access_token} the-first-token`)).not.toContain("-token");
  }
});

async function listening() {
  const listener = await listenForRedirect("/callback");
  onTestFinished(listener.close);
  const cancel = new AbortController();
  const received = listener.received("s", cancel.signal);
  await Promise.resolve();
  return { ...listener, received, cancel };
}

test("only a redirect with the right path and state ends the wait, and the browser gets its page", async () => {
  const { uri, received, close } = await listening();
  const code = received.then((url) => url.searchParams.get("code")).finally(close);
  for (const wrong of ["?code=x", "?state=t&error=denied", "s?state=s&code=x"]) {
    expect((await fetch(uri + wrong)).status).toBe(400);
  }
  expect(await (await fetch(`${uri}?state=s&code=c`)).text()).toContain("go back to weft");
  expect(await code).toBe("c");
});

test("the address can be pasted, and the wait cancelled", async () => {
  const { uri, received, paste } = await listening();
  expect(["", "c", "http://[", `${uri}?state=t&code=c`].filter(paste)).toEqual([]);
  expect(paste(` ${uri}?state=s&code=c\r\n`)).toBe(true);
  expect((await received).searchParams.get("code")).toBe("c");

  const other = await listening();
  other.cancel.abort(new Error("Cancelled"));
  await expect(other.received).rejects.toThrow("Cancelled");
});
