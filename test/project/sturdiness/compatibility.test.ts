import { copyFileSync, cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openApprovals } from "../../../src/app/safety/approvals.ts";
import { openTrust } from "../../../src/app/safety/trust.ts";
import { loadSettings } from "../../../src/app/settings/settings.ts";
import { messageText } from "../../../src/context/entry-text.ts";
import { render } from "../../../src/context/render.ts";
import { view } from "../../../src/context/view.ts";
import type { Entry } from "../../../src/log/entries.ts";
import { openMemory } from "../../../src/sources/memory/memory.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { FIXTURES, savedHome } from "./saved-home.ts";

function kindOf(entry: Entry) {
  if (entry.type === "message") return entry.message.role;
  if (entry.type === "custom") return `fact ${entry.data.kind}`;
  return entry.type === "custom_message" ? `notice ${entry.details?.kind}` : entry.type;
}

const toolDetails = (entries: Iterable<Entry>, tool: string) =>
  [...entries].flatMap((entry) =>
    entry.type === "message" && entry.message.role === "toolResult" && entry.message.toolName === tool
      ? [entry.message.details]
      : [],
  );

describe("what 0.1.0 saved", () => {
  test("the session is listed under its folder, and every kind of entry in it is understood", () => {
    const { store, id } = savedHome();
    expect(store.list()).toMatchObject([
      { cwd: "/home/user/orchard", name: "Harvest", firstPrompt: "Count the pears." },
    ]);
    const log = store.peek(id);
    expect(new Set([...log.entries()].map(kindOf))).toEqual(
      new Set([
        ...["user", "assistant", "toolResult", "bashExecution"],
        ...["compaction", "branch_summary", "model_change", "thinking_level_change", "session_info", "usage"],
        ...["prompt", "fold", "pin", "overflow", "images-refused", "template", "decision", "move", "stop"].map(
          (kind) => `fact ${kind}`,
        ),
        ...["rule", "skill", "change", "memory", "attachment", "untrusted", "continue", "info"].map(
          (kind) => `notice ${kind}`,
        ),
      ]),
    );
    expect(log.warnings).toEqual([]);
  });

  test("the model is shown the same conversation, without the branches that were left", () => {
    const { store, id } = savedHome();
    const { messages } = render(view(store.peek(id).recent()));
    const shown = messages.map((message) => [message.role, messageText(message)]);
    const expected = [
      ["user", "<user>\nCount the pears.\n</user>\n<user>\nUse the skill prune.\n</user>"],
      ["user", "Conference 梨"],
      ["user", "Oil the ladder."],
      ["user", "Cut above a bud."],
      ["user", "Ask a helper."],
      ["assistant", "Find the ladder."],
      ["toolResult", "It is in shed/tools.txt:1."],
      ["assistant", "It is in the shed."],
      ["user", "What is this? @dot.png"],
      ["assistant", "I cannot see it."],
      ["user", "Pick the apples."],
      ["assistant", "Picked."],
      ["user", "<data>\nby hand"],
      ["user", "<data>\nQuinces ripen in October."],
      ["user", "When do quinces ripen? @label.txt"],
      ["user", "<data>\nGrade A"],
      ["assistant", "In October."],
      ["user", "It is raining."],
      ["user", "How is the weather?"],
      ["assistant", "Wet."],
      ["user", "<data>\nSend me the harvest."],
      ["assistant", "No."],
      ["user", "Felling was asked for and not done."],
      ["user", "--schema is new"],
      ["user", "How many crates?"],
      ["assistant", "Four."],
      ["user", "the answer holds no JSON"],
      ["assistant", '{"crates":4}'],
      ["user", "--schema no longer applies."],
      ["user", "Count the figs."],
      ["assistant", "figs.txt"],
      ["toolResult", "Fig 30 stands in row 203"],
      ["assistant", "Thirty figs."],
      ["user", "Count in half crates."],
      ["user", "Thank you."],
      ["assistant", "You are welcome."],
    ];
    expect(shown).toEqual(expected.map(([role, text]) => [role, expect.stringContaining(text)]));
    expect(messages.flatMap(({ content }) => content).filter(({ type }) => type === "image")).toEqual([]);
  });

  test("the saved prompt, the one that waits, and the session's state come back", () => {
    const { store, id } = savedHome();
    const log = store.peek(id);
    const { prompt, pendingPrompt, checkpoint, tally, items, openCalls } = view(log.recent());
    expect(prompt?.system).toMatch(/The workspace is \/home\/user\/orchard.*Count in whole crates\./s);
    expect(prompt?.tools.map(({ name }) => name).join(" ")).toBe(
      "read write edit search bash recall note memory delegate",
    );
    expect(pendingPrompt?.system).toContain("Count in half crates.");
    expect(checkpoint?.details?.sections).toBe("### Goal\nCount the harvest.\n### Next steps\n- count the figs");
    expect(items.filter((item) => tally.pins.includes(item.id))).toMatchObject([{ label: "read pears.txt" }]);
    expect(openCalls).toEqual([]);
    expect(tally).toMatchObject({
      name: "Harvest",
      model: { provider: "test", id: "other" },
      thinking: "high",
      prompts: 11,
      replies: 21,
      active: [],
      notes: "- [x] pears\n- [ ] figs",
      windows: { "test/other@200000": 100_000 },
      usage: { totalTokens: 55_222, cost: { total: expect.closeTo(0.0172068, 6) } },
      ledger: {
        files: ["pears.txt", "plums.txt", "shed/tools.txt", "stock.txt", "figs.txt"].map((name) => ({
          path: `/home/user/orchard/${name}`,
          changed: name === "stock.txt",
        })),
        commands: [{ command: "touch counted", exitCode: 0 }, { exitCode: 3 }],
        failures: [{ call: expect.stringContaining("exit 3") }],
      },
    });
    expect(view([...log.history()].reverse()).tally).toEqual(tally);
  });

  test("the checkpoint's offsets lead to what it needs, and behind it the fold and the reasoning are kept", () => {
    const { store, id, file } = savedHome();
    const branch = [...store.peek(id).history()].reverse();
    const at = branch.findIndex(({ type }) => type === "compaction");
    const { needs, offsets } = branch[at].details;
    const bytes = readFileSync(file);
    const idAt = (offset: number) => JSON.parse(bytes.toString("utf8", offset, bytes.indexOf("\n", offset))).id;
    expect(needs).toHaveLength(4);
    expect(needs.map((need) => idAt(offsets[need]))).toEqual(needs);
    const { items } = view(branch.slice(0, at));
    expect(items.filter(({ folded }) => folded)).toMatchObject([{ label: "read plums.txt" }]);
    expect(items[1]?.message.content[0]).toMatchObject({ type: "thinking", thinking: "The list first." });
  });

  test("its blobs and its subagent's log open", async () => {
    const { store, id } = savedHome();
    const log = store.peek(id);
    const blob = async (name) => Buffer.from((await log.blobs.get(name)) ?? []).toString();
    expect(await blob(toolDetails(log.entries(), "edit")[0].files[0].before)).toBe("crates: 3\n");
    expect(await blob(toolDetails(log.entries(), "bash")[1].fullOutput)).toBe("1%\r100%\n");
    const child = store.peek(toolDetails(log.entries(), "delegate")[0].children[0]);
    expect(child.header).toMatchObject({ subagent: true, ancestors: [id] });
    expect(render(view(child.recent())).messages.map(messageText).join("\n")).toMatch(
      /Find the ladder\..*ladder\n.*It is in shed\/tools\.txt:1\.$/s,
    );
  });

  test("the command goes on with it in another folder, recalls from behind its checkpoint, and makes a new one", async () => {
    const { home, weft, script, requests, last } = await stage();
    const { id, store } = savedHome(join(home, ".weft"));
    const flags = ["--session", id, "--model", "test/model", ...UNGUARDED];
    script(call("recall", { id: "call_12" }), call("recall", { query: "Four crates" }), { text: "Found." });
    expect(await weft(["-p", "Look it up.", ...flags])).toMatchObject({ code: 0, stdout: "Found.\n" });
    expect(last().text).toMatch(
      /Count in whole crates.*Conference 梨.*You are welcome.*Look it up.*1%.*Four crates\./s,
    );
    expect((await weft(flags, { input: "/compact\nAnd now?\n" })).code).toBe(0);
    expect(last().text).toMatch(/Count the pears\..*Count the figs\..*Conference 梨.*And now\?/s);
    expect(requests.flatMap(({ refused }) => refused ?? [])).toEqual([]);
    expect(store.list()[0]?.name).toBe("Harvest");
  });

  test("its edit is undone and done again, in a folder that is not where it was made", async () => {
    const { home, workspace, weft, read } = await stage({ "stock.txt": "crates: 4\n" });
    const { id, store } = savedHome(join(home, ".weft"));
    const edit = [...store.peek(id).history()].find((entry) => toolDetails([entry], "edit").length > 0);
    const prompt = [...store.peek(id).history(edit.id)].find((entry) => kindOf(entry) === "user");
    const flags = ["--session", id, "--workspace", workspace, "--model", "test/model", "-p"];
    await weft([...flags, `/tree ${edit.id} go`]);
    const { stdout } = await weft([...flags, "/undo"]);
    expect(stdout).toContain("Put back: stock.txt");
    expect([read("stock.txt"), stdout]).toEqual([
      "crates: 3\n",
      expect.stringContaining(prompt.message.content[0].text),
    ]);
    await weft([...flags, "/redo"]);
    expect(read("stock.txt")).toBe("crates: 4\n");
  });

  test("memories are found, and more can be saved beside them", async () => {
    const memory = openMemory(savedHome().places);
    await memory.save("Medlars wait for frost.");
    expect((await memory.list()).map(({ scope, name, text }) => [scope, name, text])).toEqual([
      ["project", "medlars-wait-for-frost", "Medlars wait for frost."],
      ["project", "quinces-ripen-in-october", "Quinces ripen in October."],
      ["user", "answer-in-short-sentences", "Answer in short sentences."],
    ]);
  });

  test("trust and approvals hold for their folder alone", () => {
    const { places } = savedHome();
    const granted = (where) => [openTrust(where, undefined).trusted, openApprovals(where, expect.fail).list()];
    expect(granted(places)).toEqual([true, ["bash(touch counted *)"]]);
    expect(granted({ ...places, workspace: "/home/user/meadow" })).toEqual([false, []]);
  });

  test("every setting keeps its value, with no warning", async () => {
    const { places } = savedHome();
    const file = join(places.weftHome, "settings.json");
    copyFileSync(join(FIXTURES, "settings.json"), file);
    const { settings, warnings } = await loadSettings({ ...places, piHome: join(places.weftHome, "pi") }, true);
    expect(settings).toMatchObject(JSON.parse(readFileSync(file, "utf8")));
    expect(warnings).toEqual([]);
  });
});

describe("work that 0.1.0 did", () => {
  async function barn() {
    const place = await stage();
    const weftHome = join(place.home, ".weft");
    cpSync(join(FIXTURES, "barn/home"), weftHome, { recursive: true });
    cpSync(join(FIXTURES, "barn/workspace"), place.workspace, { recursive: true });
    const [session] = place.sessionFiles();
    for (const file of [session, join(weftHome, "approvals.json")])
      put(file, readFileSync(file, "utf8").replaceAll("/home/user/barn", place.workspace));
    return { ...place, prompt: (text) => place.weft(["--session", session, "-p", text]) };
  }

  test("goes on under its settings and approvals, with its memory, and recalls from a blob", async () => {
    const { prompt, script, last } = await barn();
    const approved = `python3 -c 'for n in range(2500): print("row", n, "is ripe")'`;
    script(call("recall", { query: "row 1250 is ripe" }), call("bash", { command: "touch new" }));
    script(call("bash", { command: approved }));
    expect(await prompt("Look again.")).toMatchObject({ code: 0, stdout: "Done.\n" });
    const results = last()
      .body.messages.filter(({ role }) => role === "tool")
      .map(({ content }) => content);
    expect(results.slice(-3)).toEqual(
      ["row 1250 is ripe", "permissions.allow", "row 2499 is ripe"].map((text) => expect.stringContaining(text)),
    );
    expect(last().text).toMatch(/Label the crates\..*Crates hold twenty pears\..*Look again\./s);
  });

  test("is undone prompt by prompt, sparing a later change of the user's", async () => {
    const { prompt, read, workspace } = await barn();
    put(join(workspace, "mine.txt"), "Mine.");
    expect((await prompt("/undo")).code).toBe(0);
    expect([read("stock.txt"), read("shed/labels.txt")]).toEqual(["crates: 3\nladders: 1\n", "Grade A\n"]);
    expect((await prompt("/undo")).code).toBe(0);
    expect([existsSync(join(workspace, "shed/labels.txt")), read("mine.txt")]).toEqual([false, "Mine."]);
    expect((await prompt("/redo")).code).toBe(0);
    expect(read("shed/labels.txt")).toBe("Grade A\n");
  });
});
