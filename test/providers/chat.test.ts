import { expect, test } from "vitest";
import { answered, scripted, user } from "./calling.ts";

test("a tool round goes over one socket, with its reasoning sent back", async () => {
  const { reply, requests, server } = await scripted([
    { thinking: "Hm.", text: "Look.", calls: [{ name: "read", arguments: { path: "a" } }] },
  ]);
  const first = await reply();
  expect(first).toMatchObject({
    stopReason: "toolUse",
    content: [{ thinking: "Hm." }, { text: "Look." }, { arguments: { path: "a" } }],
  });
  expect((await reply({ messages: [user("hi"), ...answered(first)] })).stopReason).toBe("stop");
  expect(requests[1].body.messages[2].reasoning_content).toBe("Hm.");
  expect(server.connections()).toBe(1);
});

test("a cut stream and a busy server are tried again", async () => {
  const { reply, requests } = await scripted([{ text: "Half", cut: true }, { status: 429 }]);
  expect((await reply()).content).toEqual([{ type: "text", text: "Done." }]);
  expect(requests).toHaveLength(3);
});
