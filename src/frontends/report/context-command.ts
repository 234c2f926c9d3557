import { createAgent } from "../../app/agent.ts";
import { currentPrompt } from "../../app/layers.ts";
import { syncPrompt } from "../../app/prompt-sync.ts";
import { explain, whyTooLarge } from "../../context/explain.ts";
import { render } from "../../context/render.ts";
import { type Arguments, textFlag } from "../arguments.ts";
import { agentOptions, sessionOptions } from "../options.ts";
import { print, printJson, tell, wantsColour } from "../output.ts";
import { contextText, type Role } from "./context-text.ts";

const COLOURS: Record<Role, string> = {
  tools: "35",
  role: "34",
  workspace: "34",
  project: "36",
  "instruction-files": "36",
  instructions: "36",
  checkpoint: "33",
  history: "32",
  input: "32",
  reserved: "2",
  free: "2",
  dim: "2",
  warning: "33",
  heading: "1",
};

/** `weft context`. The session is only looked at: whatever the next request would add to it stays in memory. */
export async function showContext(args: Arguments): Promise<number> {
  const agent = createAgent({ ...(await agentOptions(args)), offline: true });
  try {
    const session = await agent.session({ ...sessionOptions(args), save: false });
    session.subscribe((event) => event.type === "notice" && tell(`warning: ${event.text}`));
    await session.sync();
    const schemaFile = textFlag(args, "schema");
    if (schemaFile) {
      const { compileOutput, readSchemaFile } = await import("../../app/structured.ts");
      syncPrompt(session.journal, currentPrompt(session, compileOutput(await readSchemaFile(schemaFile)).instruction));
    }
    for (const draft of session.drafts(args.words.join(" "), args.flags.has("untrusted-input")))
      session.journal.append(draft);

    const { view, setup } = session;
    const explanation = explain(view, setup);
    const { system, tools, messages } = render(view);
    if (args.flags.has("raw")) printJson({ system, tools, messages }, 2);
    else if (args.flags.has("json")) printJson(explanation, 2);
    else if (!wantsColour()) print(contextText(explanation, { all: args.flags.has("all") }));
    else {
      const paint = (role: Role, text: string): string => `\x1b[${COLOURS[role]}m${text}\x1b[0m`;
      process.stdout.write(
        `${contextText(explanation, { width: process.stdout.columns, all: args.flags.has("all"), paint })}\n`,
      );
    }
    const { tools: toolTokens, prompt, used, limit } = explanation.budget;
    if (toolTokens + prompt > limit) tell(`warning: ${whyTooLarge(view, setup)}`);
    else if (used > limit) tell("This is over the limit, so it will be rebuilt before it is sent.");
    return 0;
  } finally {
    await agent.close();
  }
}
