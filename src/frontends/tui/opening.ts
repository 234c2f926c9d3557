import { submit } from "../../app/commands/submit.ts";
import { syncPrompt } from "../../app/prompt/sync.ts";
import { typedLines } from "../../app/prompt/typed-history.ts";
import { createHost, NOTHING_TO_CONTINUE } from "../../app/session/host.ts";
import type { Arguments } from "../arguments.ts";
import { agentOptions, sessionOptions } from "../options.ts";
import { Chat } from "./chat.ts";
import { completionsOf, paneOf } from "./chat-pane.ts";
import { askEmbedded, askOwnSetups, askTrust } from "./dialogs/questions.ts";
import { welcomeBlock } from "./draw/welcome.ts";
import type { Layout } from "./layout.ts";

/** How many lines the editor keeps for Up and Down. */
const EDITOR_HISTORY = 100;

/** From opening the session until the user leaves. `resumeHint` says how to come back. */
export async function runChat(layout: Layout, args: Arguments): Promise<{ status: number; resumeHint?: string }> {
  const agent = createHost({ ...(await agentOptions(args)), attended: true, answersQuestions: true });
  try {
    const chat = new Chat(layout, await agent.session(sessionOptions(args)));
    await chat.loadAppearance();
    await layout.backgroundKnown;
    const earlier = typedLines(chat.session.runtime).slice(0, EDITOR_HISTORY);
    for (const line of earlier.reverse()) layout.composer.remember(line);
    layout.pane = paneOf(chat);
    layout.composer.completions = completionsOf(chat);
    layout.composer.refresh();
    const words = args.words
      .map((word) => (/^@[^"]*\s[^"]*(\.\w+(:\d+-\d+)?|\/)$/.test(word) ? `@"${word.slice(1)}"` : word))
      .join(" ");
    chat.outbox.queued.push(...(words ? [words] : []), ...layout.early.splice(0));
    void chat.work(() => begin(chat, args));

    const status = await layout.leaving;
    const { id, log, view } = chat.session;
    const saved = log.file && view.items.length > 0;
    return { status, resumeHint: saved ? `\nTo go on: weft --session ${id}` : undefined };
  } finally {
    await agent.close();
  }
}

async function begin(chat: Chat, args: Arguments): Promise<void> {
  const { layout, session, transcript } = chat;
  for (const ask of [askOwnSetups, askTrust]) {
    const command = await ask(layout, session.runtime);
    // The command's report would repeat the question, and the welcome says what is in force.
    if (command) await chat.work(() => submit(session, command, { commands: true }).then(() => chat.loadAppearance()));
  }
  // A saved prompt is brought up to date by the next turn, so that only looking at a session adds nothing to it.
  if (!session.view.prompt) await syncPrompt(session.runtime);
  if (!session.runtime.resources.settings.quietStartup) transcript.add(welcomeBlock(session.runtime));
  if (args.flags.has("continue") && session.runtime.origin === "startup") transcript.say("info", NOTHING_TO_CONTINUE);
  chat.attach();
  if (args.flags.has("resume")) await chat.command("/resume");
  const choice = chat.session.runtime.profile().model;
  if (choice.provider) return;
  if (await askEmbedded(layout, choice.missing)) await chat.session.useModel({ local: true });
  else if (chat.outbox.queued.length === 0) transcript.say("warning", choice.missing);
}
