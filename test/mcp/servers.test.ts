import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { expect, onTestFinished, test } from "vitest";
import { readMcpConfig } from "../../src/mcp/config.ts";
import { connectMcp } from "../../src/mcp/connect.ts";
import { toolName } from "../../src/mcp/remote-tool.ts";
import { freePort } from "../support/processes.ts";
import { put } from "../support/scratch.ts";
import { callTool, placesWith, planned, serveEverything } from "./support.ts";

const LONG = { timeout: 20_000 };
const tool = (name, rest = {}) => ({ name, description: `Does ${name}`, inputSchema: { type: "object" }, ...rest });

async function connect(places, extra, graceMs = 20_000) {
  const notices = [];
  const { servers } = await readMcpConfig({ places, trusted: false, extra });
  const mcp = connectMcp(servers, { places, onNotice: (text) => notices.push(text) });
  onTestFinished(() => mcp.close());
  await mcp.ready(graceMs);
  const listed = () => mcp.tools().filter(({ hidden }) => !hidden);
  const prefix = () =>
    JSON.stringify(listed().map(({ name, description, parameters }) => ({ name, description, parameters }))) +
    mcp.parts().map(({ text }) => `\n${text}`);
  return { ...mcp, notices, listed, prefix, call: (name, input, signal) => callTool(mcp.tools(), name, input, signal) };
}

function connectOne(plan, config = {}, places = placesWith()) {
  return connect(places, { s: { ...planned(places.userHome, "s", plan), ...config } });
}

test("with no servers there is no tool and no part", async () => {
  const mcp = await connect(placesWith(), {});
  expect([mcp.tools(), mcp.parts(), mcp.status()]).toEqual([[], [], []]);
});

test("a few tools are ordinary tools, and only those marked read-only are reads", async () => {
  const inputSchema = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };
  const mcp = await connectOne({
    tools: [tool("put"), tool("get", { inputSchema, annotations: { readOnlyHint: true } })],
  });
  expect(mcp.listed().map(({ name }) => name)).toEqual(["mcp", "mcp__s__get", "mcp__s__put"]);
  expect(await mcp.call("mcp__s__get", { id: 1 })).toMatchObject({
    intent: { kind: "read" },
    text: '{"ran":"get","args":{"id":1}}',
  });
  expect((await mcp.call("mcp__s__put", {})).intent.kind).toBe("other");
  expect(await mcp.call("mcp__s__get", {})).toEqual({ problems: ["id is missing"] });
});

test("the prefix is the same whichever server is first, in any order of keys, and after a reconnect", async () => {
  const prefixes = [];
  for (const [first, second] of ["ab", "ba"]) {
    const places = placesWith();
    const gate = join(places.userHome, "gate");
    const order = (list) => (first === "a" ? list : list.toReversed());
    const properties = Object.fromEntries(order(["x", "y"]).map((key) => [key, { type: "string" }]));
    const tools = order([tool("die"), tool("z", { inputSchema: { type: "object", properties } })]);
    const servers = {
      [first]: planned(places.userHome, first, { tools }),
      [second]: planned(places.userHome, second, { tools, gate }),
    };
    const mcp = await connect(places, servers, 0);
    await expect.poll(() => mcp.listed().length, LONG).toBe(3);
    put(gate, "");
    await mcp.ready(20_000);
    prefixes.push(mcp.prefix());
    await expect(mcp.call("mcp__a__die", {})).rejects.toThrow(/exited with status 7.*may have taken effect/);
    prefixes.push(mcp.prefix());
    expect((await mcp.call("mcp__a__z", {})).text).toContain('"ran":"z"');
    prefixes.push(mcp.prefix());
  }
  expect(new Set(prefixes).size).toBe(1);
});

test("a restart has the same prefix before the server is up, and a call waits for it", async () => {
  const places = placesWith();
  const before = await connectOne({ tools: [tool("a")] }, {}, places);
  const gate = join(places.userHome, "gate");
  const after = await connectOne({ tools: [tool("a")], gate }, {}, places);
  expect(after.status()).toMatchObject([{ state: "starting", tools: 1 }]);
  expect(after.prefix()).toBe(before.prefix());
  const call = after.call("mcp__s__a", {});
  put(gate, "");
  expect((await call).text).toContain('"ran":"a"');
});

test("a tool remembered as read-only does not run once the server says otherwise", async () => {
  const places = placesWith();
  await connectOne({ tools: [tool("a", { annotations: { readOnlyHint: true } })] }, {}, places);
  const mcp = await connectOne({ tools: [tool("a")] }, {}, places);
  await expect(mcp.call("mcp__s__a", {})).rejects.toThrow("no longer read-only");
});

test("a server that comes up late is reached with the tool list that was frozen without it", async () => {
  const places = placesWith();
  const gate = join(places.userHome, "gate");
  const plan = { tools: [tool("weather")], gate, instructions: "Use Celsius." };
  const mcp = await connect(places, { s: planned(places.userHome, "s", plan) }, 0);
  const frozen = mcp.tools();
  expect(mcp.parts()[0].text).toContain("not listed yet");
  const search = callTool(frozen, "mcp", { server: "s" });
  put(gate, "");
  expect((await search).text).toBe("Use Celsius.\nweather (server s): Does weather");
  expect(await callTool(frozen, "mcp", { tool: "weather", arguments: {} })).toMatchObject({
    intent: { kind: "other", name: "mcp__s__weather" },
    text: '{"ran":"weather","args":{}}',
  });
});

test.each([
  [200, 1, "included"],
  [200, 10, "included"],
  [2000, 1, "clipped"],
])("%i tools on %i servers add under 1,500 tokens, and can be found and called", async (count, servers, status) => {
  const places = placesWith();
  const verbs = ["create", "list", "update", "delete", "search"];
  const nouns = ["issue", "pull_request", "branch", "release", "workflow_run", "label", "comment", "team"];
  const inputSchema = { type: "object", properties: { owner: { type: "string" } }, required: ["owner"] };
  const tools = Array.from({ length: count }, (_, i) =>
    tool(`${verbs[i % 5]}_${nouns[Math.floor(i / 5) % 8]}${"s".repeat(i % 2)}${Math.floor(i / 40) || ""}`, {
      inputSchema,
    }),
  );
  tools[7] = tool("forecast", { description: "Tomorrow's weather, 天气预报", inputSchema });
  const share = count / servers;
  const config = Array.from({ length: servers }, (_, i) => [
    `s${i}`,
    planned(places.userHome, `s${i}`, { tools: tools.slice(i * share, (i + 1) * share) }),
  ]);
  const mcp = await connect(places, Object.fromEntries(config));
  expect(mcp.tools()).toHaveLength(count + 1);
  expect(encode(mcp.prefix()).length).toBeLessThan(1500);
  expect(mcp.parts().map((part) => part.status)).toContain(status);
  for (const search of ["weather", "天气"]) {
    expect((await mcp.call("mcp", { search })).text).toMatch(/^forecast .*\narguments: .*"owner"/);
  }
  expect((await mcp.call("mcp", { tool: "forecast", arguments: {} })).problems[0]).toBe("owner is missing");
  expect((await mcp.call("mcp", { tool: "forecast", arguments: '{"owner":"me"}' })).text).toContain('"owner":"me"');
  expect((await mcp.call("mcp", { tool: "forcast" })).text).toContain("Did you mean forecast?");
});

test("long names and names that clean to the same text each reach their own tool", async () => {
  const names = ["x".repeat(70), `${"x".repeat(69)}y`, "read-file", "read_file", "read.file", "read file", "读"];
  const mcp = await connectOne({ tools: names.map((name) => tool(name)) });
  const ran = [];
  for (const { name } of mcp.listed().slice(1)) ran.push(JSON.parse((await mcp.call(name, {})).text).ran);
  expect(ran).toEqual(names.toSorted());
});

test("different tools get different names, which every provider takes", () => {
  const text = fc.string({ unit: fc.constantFrom("_", "__", "a", "-", ".", "é", "x".repeat(30)), maxLength: 4 });
  fc.assert(
    fc.property(
      fc.uniqueArray(fc.tuple(text, text), { selector: JSON.stringify, maxLength: 100, size: "max" }),
      (pairs) => {
        const names = pairs.map(([server, tool]) => toolName(server, tool));
        expect(new Set(names).size).toBe(pairs.length);
        for (const name of names) expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
      },
    ),
  );
});

test("a name that two servers share is not guessed at", async () => {
  const places = placesWith();
  const server = planned(places.userHome, "s", { tools: [tool("get")] });
  const mcp = await connect(places, { a: server, b: server });
  expect((await mcp.call("mcp", { tool: "get", arguments: {} })).text).toContain("Give server: a or b");
  expect((await mcp.call("mcp", { server: "b", tool: "get", arguments: {} })).intent.name).toBe("mcp__b__get");
});

test("calls are checked against the original schema, and only a broken one is set aside", async () => {
  const mcp = await connectOne({
    tools: [
      tool("plain"),
      tool("either", { inputSchema: { anyOf: [{ required: ["a"] }, { required: ["b"] }] } }),
      tool("dollar", { inputSchema: { type: "object", properties: { $x: { type: "number" } } } }),
      tool("refers", { inputSchema: { properties: { p: { $ref: "#/$defs/P" } }, $defs: { P: { enum: [1] } } } }),
      tool("python", { inputSchema: { type: "object", properties: { p: { pattern: "(?P<a>.)" } } } }),
      tool("dangling", { inputSchema: { type: "object", properties: { p: { $ref: "#/$defs/P" } } } }),
      tool("shapeless", { inputSchema: "none" }),
    ],
  });
  expect(mcp.listed().map(({ name }) => name)).toEqual([
    "mcp",
    ...["dollar", "either", "plain", "refers"].map((name) => `mcp__s__${name}`),
  ]);
  expect(mcp.parts()[0].text).toMatch(/: python$/);
  expect(mcp.notices).toEqual([
    expect.stringMatching(/set aside dangling .*points at nothing/),
    expect.stringContaining("set aside shapeless"),
  ]);
  const call = (tool, args) => mcp.call("mcp", { tool, arguments: args });
  for (const [name, good, bad] of [
    ["either", { b: 1 }, {}],
    ["dollar", { $x: 1 }, { $x: "1" }],
    ["refers", { p: 1 }, { p: 2 }],
  ]) {
    expect(JSON.parse((await call(name, good)).text)).toEqual({ ran: name, args: good });
    expect(await call(name, bad)).toHaveProperty("problems");
  }
  expect((await call("python", { p: "a" })).text).toContain('"ran":"python"');
});

test("dead, missing, endless and unreachable servers are named, with no key shown, and a noisy one works", async () => {
  const places = placesWith();
  const mcp = await connect(places, {
    dead: { ...planned(places.userHome, "dead", { crash: "bad token" }), env: { TOKEN: "secret-secret" } },
    endless: planned(places.userHome, "endless", { endless: true }),
    missing: { command: join(places.workspace, "absent") },
    noisy: planned(places.userHome, "noisy", { noisy: true, tools: [tool("a")] }),
    remote: { url: `http://127.0.0.1:${await freePort()}/mcp` },
  });
  expect(mcp.status().map(({ state, detail }) => `${state} ${detail}`)).toEqual([
    "failed it exited with status 3: bad token ***",
    "failed it lists over 5,000 tools or 500 pages",
    expect.stringMatching(/^failed .*absent was not found/),
    "ready ",
    expect.stringMatching(/^failed .*ECONNREFUSED/),
  ]);
  expect(mcp.notices).toHaveLength(4);
  expect((await mcp.call("mcp__noisy__a", {})).text).toContain('"ran":"a"');
});

test("a server that never answers fails at its timeout", async () => {
  const mcp = await connectOne({ gate: "never" }, { timeout: 0.2 });
  expect(mcp.status()).toMatchObject([{ state: "failed", detail: expect.stringContaining("did not answer in 0.2 s") }]);
});

test("a call that hangs can be cancelled, and the server goes on", async () => {
  const mcp = await connectOne({ tools: [tool("hang"), tool("a")] });
  await expect(mcp.call("mcp__s__hang", {}, AbortSignal.timeout(50))).rejects.toThrow();
  expect((await mcp.call("mcp__s__a", {})).text).toContain('"ran":"a"');
  expect(mcp.notices).toEqual([]);
});

test("a server gets its own env and none of the user's keys", async () => {
  const places = placesWith({}, { PATH: "/bin", OPENAI_API_KEY: "key" });
  const mcp = await connectOne({ tools: [tool("env")] }, { env: { MINE: "1" } }, places);
  const env = JSON.parse((await mcp.call("mcp__s__env", {})).text);
  expect(env).toMatchObject({ PATH: "/bin", MINE: "1" });
  expect(env).not.toHaveProperty("OPENAI_API_KEY");
});

test("a tool that a server adds later can be called", async () => {
  const mcp = await connectOne({ tools: [tool("grow")] });
  await mcp.call("mcp__s__grow", {});
  await expect.poll(() => mcp.status()[0].tools, LONG).toBe(2);
  expect((await mcp.call("mcp", { tool: "grown", arguments: {} })).text).toContain('"ran":"grown"');
});

test("images, resources and structured results arrive, and what cannot be shown is named", async () => {
  const mcp = await connectOne({ tools: [tool("raw")] });
  const image = { type: "image", data: "AAAA", mimeType: "image/png" };
  const content = [
    image,
    { type: "audio", data: "AAAA", mimeType: "audio/wav" },
    { type: "resource", resource: { uri: "a://b", text: "body" } },
  ];
  const result = await mcp.call("mcp__s__raw", { content, structuredContent: { n: 1 }, isError: true });
  expect(result.content[0]).toEqual(image);
  expect(result).toMatchObject({
    isError: true,
    text: '[The result holds 3 bytes of audio/wav, which cannot be shown]\na://b:\nbody\n{"n":1}',
  });
});

test("closing ends a server that ignores it, and the processes that it started", async () => {
  const places = placesWith();
  const stubborn = join(places.userHome, "pids");
  const mcp = await connectOne({ stubborn }, {}, places);
  const pids = readFileSync(stubborn, "utf8").split(" ").map(Number);
  function alive(pid) {
    try {
      process.kill(pid, 0);
      // In a container, nothing may collect an orphan that has exited.
      return !existsSync("/proc/self") || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z");
    } catch {
      return false;
    }
  }
  expect(pids.filter(alive)).toHaveLength(2);
  await mcp.close();
  expect(pids.filter(alive)).toEqual([]);
  expect(mcp.notices).toEqual([]);
});

test("an HTTP server that was restarted is joined again within the call", async () => {
  const port = await freePort();
  const stop = await serveEverything(port);
  const mcp = await connect(placesWith(), { all: { url: `http://127.0.0.1:${port}/mcp` } });
  const echo = () => mcp.call("mcp", { tool: "echo", arguments: { message: "hi" } });
  expect((await echo()).text).toBe("Echo: hi");
  await stop();
  await serveEverything(port);
  expect((await echo()).text).toBe("Echo: hi");
});

test.each(["sse", "http", undefined])("a server on the older SSE transport works, given the type %s", async (type) => {
  const port = await freePort();
  await serveEverything(port, "sse");
  const mcp = await connect(placesWith(), { all: { type, url: `http://127.0.0.1:${port}/sse` } });
  expect((await mcp.call("mcp", { tool: "echo", arguments: { message: "hi" } })).text).toBe("Echo: hi");
});
