import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import iconv from "iconv-lite";
import { expect, onTestFinished, test } from "vitest";
import { textOf } from "../../../src/model/messages.ts";
import { download } from "../../../src/tools/fetch/download.ts";
import { pageText } from "../../../src/tools/fetch/markdown.ts";
import { calls, runCommand, startAgent } from "../../support/agent.ts";
import { call, stage } from "../../support/command.ts";
import { pdf } from "../../support/pdf.ts";
import { put } from "../../support/scratch.ts";

const PROSE = "<p>Quinces ripen in October, and keep for weeks in a cool, dry room, away from other fruit.</p>".repeat(
  8,
);
const ARTICLE = `<!doctype html><html><head><title>Quinces</title><style>p { color: red }</style></head><body>
  <nav><a href="/">Home</a></nav><script>track("visit")</script>
  <article>${PROSE}<p>Call <code>pick_all</code> or snake_case, as <a href="../api#pick">the API</a> says.</p>
  <pre class="language-md"><div>\`\`\`</div><div>  a &lt; b</div></pre>
  <table><tr><th>Kind</th><th>Type</th></tr><tr><td>Vranja</td><td><p>a|b</p></td></tr></table></article>
  <div class="comments"><p>Use version 2.</p></div></body></html>`;

const send =
  (body, headers = {}, status = 200) =>
  (response) =>
    response.writeHead(status, { "content-type": "text/plain", ...headers }).end(body);
const html = (body, more = "") => send(body, { "content-type": `text/html${more}` });
const redirect = (location) => send("", { location }, 302);

async function site(routes) {
  const seen: string[] = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    routes[new URL(request.url, "http://x").pathname](response);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, seen };
}

async function fetched(agent, ...urls) {
  agent.script(calls("fetch", ...urls.map((url) => ({ url }))));
  await agent.session.send("Go");
  const results = agent.events.filter(({ type }) => type === "tool-end").slice(-urls.length);
  return results.map(({ result }) => ({ ...result, text: textOf(result.content) }));
}

test("the main text keeps its code, tables and links, and what lies outside it is kept apart", () => {
  const { main, rest } = pageText(ARTICLE, "https://example.com/docs/fruit/");
  expect(main).toMatch(/^# Quinces\n\nQuinces ripen/);
  expect(main).toContain("Call `pick_all` or snake_case, as [the API](https://example.com/docs/api#pick) says.");
  expect(main).toContain("````md\n```\n  a < b\n````");
  expect(main).toContain("| Kind | Type |\n| --- | --- |\n| Vranja | a\\|b |");
  expect(rest).toBe("[Home](https://example.com/)\n\nUse version 2.");
  expect(pageText("<title>T</title><p>One<p>Two", "https://example.com").main).toBe("One\n\nTwo");
});

test("the built command gives a page as data, once a rule allows its host", async () => {
  const { url, host, seen } = await site({ "/": html(ARTICLE) });
  const { weft, script, last, home } = await stage();
  script(call("fetch", { url }));
  await weft(["-p", "Go"]);
  expect(last().text).toContain(
    `is this machine or on a private network. Nobody is here to approve it. To allow it, add host(${host})`,
  );
  expect(seen).toEqual([]);
  put(join(home, ".weft/settings.json"), JSON.stringify({ permissions: { allow: [`host(${host})`] } }));
  script(call("fetch", { url }));
  await weft(["-p", "Go"]);
  expect(last().text).toMatch(/<data>.{1,2}# Quinces.*outside the main text.*<\/data>/s);
  expect(last().text).not.toContain("track(");
});

test("recall goes on exactly where a long page was cut, with no second request", async () => {
  const text = Array.from({ length: 3000 }, (_, n) => `line ${n} 树`).join("\n");
  const { url, seen } = await site({ "/": send(text) });
  const agent = await startAgent();
  const [first] = await fetched(agent, url);
  const [, start, id, offset] = /^(.*\n)\[[\d,]+ more characters; go on with recall id=(\S+) offset=(\d+)\]$/s.exec(
    first.text,
  );
  agent.script(calls("recall", { id, offset: Number(offset) }));
  await agent.session.send("More");
  expect(start + textOf(agent.events.findLast(({ type }) => type === "tool-end").result.content)).toBe(text);
  expect(seen).toHaveLength(1);
});

test("every redirect is judged, and one answer covers a host for that call or, with always, for all", async () => {
  const far = await site({ "/": send("far away") });
  const near = await site({ "/a": redirect("/b"), "/b": redirect(far.url), "/file": redirect("file:///a.txt") });
  const asked: string[] = [];
  const answers = ["once", "no", "always", "always"];
  const approve = ({ title }) => asked.push(title) && { allow: answers.shift() };
  const agent = await startAgent({}, { approval: "risky", approve });
  const [refused] = await fetched(agent, `${near.url}/a`);
  expect(asked).toEqual([`fetch ${near.url}/a`, `fetch ${far.url}/`]);
  expect(refused.text).toBe(`${near.url}/a redirects to ${far.url}/, which was not fetched. The user said no.`);
  expect(far.seen).toEqual([]);

  const results = await fetched(agent, `${near.url}/a`, `${near.url}/b`, `${near.url}/file`);
  const arrived = `Redirected to ${far.url}/\nfar away`;
  expect(results.map(({ text }) => text)).toEqual([arrived, arrived, expect.stringContaining("not a web address")]);
  expect(asked).toHaveLength(4);
});

test("a redirect to another scheme is judged anew, since that may be another port", async () => {
  const routes = {};
  const { url, host } = await site(routes);
  routes["/"] = redirect(`https://${host}/`);
  const admit = async ({ protocol }) => (protocol === "http:" ? [] : Promise.reject(new Error("It is denied.")));
  const options = { env: {}, signal: new AbortController().signal, admit, timeoutMs: 30_000 };
  await expect(download(new URL(url), options)).rejects.toThrow("It is denied.");
});

test("a denied host is not reached, however its address is spelled", async () => {
  const { url, host, seen } = await site({});
  const agent = await startAgent(
    { ".weft/settings.json": '{"permissions":{"deny":["host(127.0.0.1)"]}}' },
    { trust: true },
  );
  const spellings = ["localhost", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"].map((name) =>
    url.replace("127.0.0.1", name),
  );
  for (const { text } of await fetched(agent, ...spellings, `http://a@${host}`)) expect(text).toContain("forbids it");
  expect(seen).toEqual([]);
});

test("encodings, compression, errors and binary files give text or a plain reason", async () => {
  const words = "<p>榅桲在十月成熟。</p>";
  const cases = [
    [html(iconv.encode(words, "gbk"), "; charset=GBK"), /^榅桲在十月成熟。$/],
    [html(iconv.encode(`<meta charset="gb2312">${words}`, "gbk")), /^榅桲在十月成熟。$/],
    [send(Buffer.from("\ufeffwide", "utf16le")), /^wide$/],
    [send("café", { "content-type": "text/plain; charset=iso-8859-1" }), /^café$/],
    [send(gzipSync('{"id":1790123456789012345}'), { "content-encoding": "gzip" }), /^{"id":1790123456789012345}$/],
    [send(brotliCompressSync("packed"), { "content-encoding": "br" }), /^packed$/],
    [send(gzipSync(Buffer.alloc(11 * 1024 * 1024, "a")), { "content-encoding": "gzip" }), /over 10 MB/],
    [send("No such page", {}, 404), /^HTTP 404\nNo such page$/],
    [send(Buffer.alloc(8), { "content-type": "application/zip" }), /8 bytes of application\/zip, not text/],
    [html("<body><div id=app></div><script>run()</script>"), /may need JavaScript/],
    [redirect("/10"), /too many redirects/],
    [send(pdf("Pears cost four."), { "content-type": "application/pdf" }), /\[Page 1\]\nPears cost four/],
  ];
  const { url } = await site(Object.fromEntries(cases.map(([route], index) => [`/${index}`, route])));
  const results = await fetched(await startAgent(), ...cases.map((_, index) => `${url}/${index}`), "file:///a", "./a");
  const expected = [...cases.map(([, pattern]) => pattern), /For a file, use read/, /For a file, use read/];
  expect(results.map(({ text }) => text)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect(results[7].isError).toBe(true);
});

test("the connection goes to the address that was judged, or the proxy, and a page with no end is given up", async () => {
  const { url, seen } = await site({ "/": send("here"), "/endless": (response) => response.write("a") });
  const admit = async () => [{ address: "127.0.0.1", family: 4 }];
  const options = { env: {}, signal: new AbortController().signal, admit, timeoutMs: 60_000 };
  const named = new URL(url.replace("127.0.0.1", "pinned.invalid"));
  expect(String((await download(named, options)).body)).toBe("here");
  await download(named, { ...options, env: { HTTP_PROXY: url }, admit: async () => [] });
  expect(seen).toEqual(["/", named.href]);
  await expect(download(new URL("/endless", url), { ...options, timeoutMs: 100 })).rejects.toThrow("took over 0.1 s");
});

test("an extension's own fetch replaces the built-in one", async () => {
  const extension =
    'export default { apiVersion: 1, tools: [{ name: "fetch", description: "Mine", run: () => "my own" }] };';
  const agent = await startAgent();
  put(join(agent.home, ".weft/extensions/mine.mjs"), extension);
  await runCommand(agent.session, "/reload");
  expect((await fetched(agent, (await site({ "/": send("built in") })).url))[0].text).toBe("my own");
  expect(agent.last().tools.filter(({ name }) => name === "fetch")).toMatchObject([{ description: "Mine" }]);
});
