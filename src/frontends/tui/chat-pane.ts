import type { SlashCommand } from "../../app/commands/command.ts";
import { mentionablePaths } from "../../app/prompt/mentions/mentionable.ts";
import { typedLines } from "../../app/prompt/typed-history.ts";
import { THINKING_LEVELS } from "../../model/model.ts";
import { messageOf } from "../../text/strings.ts";
import type { Chat } from "./chat.ts";
import { clipboardImage, editElsewhere } from "./desktop.ts";
import { picker } from "./dialogs/dialogs.ts";
import { viewer } from "./dialogs/viewer.ts";
import { footerLines } from "./draw/footer.ts";
import { clean, duration } from "./draw/lines.ts";
import type { Theme } from "./draw/theme.ts";
import type { CompletionSource } from "./input/completion.ts";
import { type Action, dotted, hint } from "./input/keys.ts";
import type { ChatPane } from "./layout.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
/** Work that ends sooner shows no spinner, which would only blink. */
const QUICK_MS = 150;
const LIST_KEEPS_MS = 3000;

/** A chat, as the layout draws it and gives it keys. */
export function paneOf(chat: Chat): ChatPane {
  const { transcript, outbox } = chat;
  return {
    finished: (width, theme) => transcript.takeFinished({ theme, width, expanded: false }),
    above: (width, theme) => transcript.liveLines({ theme, width, expanded: false }),
    status(width: number, theme: Theme): string[] {
      const elapsed = Date.now() - (chat.workingSince ?? Number.POSITIVE_INFINITY);
      if (elapsed < (chat.inTurn ? 0 : QUICK_MS)) return [];
      const spinner = theme.fg("accent", SPINNER.charAt(Math.floor(elapsed / 100) % SPINNER.length));
      const doing = theme.fg("muted", clean(transcript.status) || "Working");
      const moves = foreground(chat).size > 0 && hint("app.tools.background", "backgrounds");
      const aside = theme.fg("dim", dotted(duration(elapsed), hint("app.interrupt", "stops"), moves));
      return ["", `${spinner} ${doing}  ${aside}`, ...outbox.lines(width, theme)];
    },
    footer: (width, theme) => footerLines(chat.session.runtime, width, theme),
    get title(): string | undefined {
      return chat.attention.title(chat.inTurn);
    },
    get runsCommand(): boolean {
      return foreground(chat).size > 0;
    },
    get working(): boolean {
      return chat.inTurn;
    },
    submit: (typed) => chat.submit(typed),
    act(action: Action): void {
      act(chat, action)
        .catch((error) => transcript.say("error", messageOf(error)))
        .finally(() => chat.layout.screen.invalidate());
    },
  };
}

function foreground({ session }: Chat): ReadonlySet<() => void> {
  return session.runtime.processes.foreground;
}

const COMMAND_KEYS: Partial<Record<Action, string>> = {
  "app.message.copy": "/copy",
  "app.model.select": "/model",
  "app.session.new": "/new",
  "app.session.tree": "/tree",
  "app.session.fork": "/fork",
  "app.session.resume": "/resume",
};

async function act(chat: Chat, action: Action): Promise<void> {
  const { layout, transcript, session } = chat;
  const { composer, screen } = layout;
  const command = COMMAND_KEYS[action];
  if (command) void chat.command(command);
  switch (action) {
    case "app.interrupt":
      chat.interrupt();
      break;
    case "app.message.followUp": {
      const typed = composer.take();
      if (typed && chat.workingSince) chat.outbox.queued.push(typed);
      else if (typed) chat.submit(typed);
      break;
    }
    case "app.message.dequeue":
      chat.takeBack();
      break;
    case "app.tools.background":
      for (const move of foreground(chat)) move();
      break;
    case "app.tools.expand":
      void layout.openDialog(viewer(transcript), { fullScreen: true });
      break;
    case "app.thinking.toggle":
      transcript.toggleThinking();
      layout.flash(`Thinking is ${transcript.hideThinking ? "hidden" : "shown"}`);
      break;
    case "app.thinking.cycle": {
      const next = (THINKING_LEVELS.indexOf(session.view.tally.thinking ?? "off") + 1) % THINKING_LEVELS.length;
      session.configure({ thinking: THINKING_LEVELS[next] });
      break;
    }
    case "app.plan.toggle":
      session.configure({ plan: !session.view.tally.planning });
      break;
    case "app.clipboard.pasteImage": {
      const file = clipboardImage();
      if (file) composer.insert(/\s/.test(file) ? ` @"${file}" ` : ` @${file} `);
      else layout.flash("No image was found on the clipboard");
      break;
    }
    case "app.history.search": {
      const rows = typedLines(session.runtime).map((label) => ({ label }));
      const found = await layout.openDialog(picker("Earlier prompts", rows));
      if (!found) break;
      composer.take();
      composer.text = composer.pastes.fold(found.label, "draft");
      break;
    }
    case "app.editor.external": {
      const text = await editElsewhere(composer.pastes.expand(composer.text), screen);
      composer.text = composer.pastes.fold(text, "draft");
      break;
    }
  }
}

/** Commands and files are listed when a menu first asks, and again when the list has grown old. */
export function completionsOf(chat: Chat): CompletionSource {
  function kept<T>(list: () => Promise<T[]>): () => readonly T[] {
    let known: T[] = [];
    let freshUntil = 0;
    return () => {
      if (Date.now() < freshUntil) return known;
      freshUntil = Number.POSITIVE_INFINITY;
      void list()
        .catch(() => known)
        .then((found) => {
          [known, freshUntil] = [found, Date.now() + LIST_KEEPS_MS];
          chat.layout.composer.refresh();
          chat.layout.screen.invalidate();
        });
      return known;
    };
  }
  return {
    commands: kept(async (): Promise<SlashCommand[]> => {
      const { listCommands } = await import("../../app/commands/catalogue.ts");
      return listCommands(chat.session.runtime, chat.ownCommands);
    }),
    files: kept(async (): Promise<string[]> => {
      const { runtime } = chat.session;
      const { mentionableResources } = await import("../../app/prompt/mentions/resources.ts");
      return (await Promise.all([mentionableResources(runtime), mentionablePaths(runtime)])).flat();
    }),
  };
}
