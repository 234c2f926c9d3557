import { expect, onTestFinished, test } from "vitest";
import { probe, probeCost } from "../../src/providers/probe.ts";
import { stage } from "../support/command.ts";
import { capable } from "../support/servers/clouds.ts";
import { client, scripted } from "./calling.ts";
import { FORMATS } from "./formats.ts";

const { signal } = new AbortController();
const statuses = ({ verdicts }) => verdicts.map(({ status }) => status);

test.each(FORMATS)("a sound $name server passes the check, within the stated cost", async ({ start, setup }) => {
  const server = await start({ respond: capable });
  onTestFinished(server.close);
  const { provider } = client(server.url, setup);
  const report = await probe(provider, signal);
  expect([statuses(report), report.notes]).toEqual([["ok", "ok", "ok", "ok"], []]);
  expect(report.usage.cost.total).toBeLessThan(probeCost(provider.model).most);
});

test("each fault is put down to its own check", async () => {
  const mute = await scripted([]);
  expect(statuses(await probe(mute.provider, signal))).toEqual(["failed", "failed", "ok", "untested"]);
  const call = {
    thinking: "Let me think about that for a while.",
    calls: [{ name: "look_up", arguments: { number: 1 } }],
  };
  const brittle = await scripted([call, { text: "Marigold" }, { status: 400, message: "No." }]);
  expect(statuses(await probe(brittle.provider, signal))).toEqual(["ok", "ok", "ok", "failed"]);
});

test("the command says the cost first, keeps to --max-cost, and reports no key or address", async () => {
  const { weft, script, requests, server } = await stage();
  expect((await weft(["models", "--check", "--max-cost", "0.001"])).stderr).toContain("over --max-cost");
  expect(requests).toEqual([]);
  script({ status: 404, message: "No model for the key sk-of-another-vendor" });
  const { code, stdout, stderr } = await weft(["models", "--check"], {
    more: { GROQ_API_KEY: "sk-of-another-vendor" },
  });
  expect([code, requests.length]).toEqual([1, 1]);
  expect(stderr).toMatch(/^Sending 3 small requests to test\/model, for about \$[\d.]+, and at most \$[\d.]+\.\n$/);
  expect(stdout).toMatch(/failed +streaming +\[address\] has no model/);
  expect(stdout).not.toMatch(new RegExp(`sk-of|${new URL(server.url).host}`));
});
