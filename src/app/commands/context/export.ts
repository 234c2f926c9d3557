import { resolve } from "node:path";
import { expandHome } from "../../../host/paths.ts";
import type { LiveSession } from "../../session/session.ts";
import type { Outcome, SlashCommand } from "../command.ts";

export const EXPORT: SlashCommand = {
  name: "export",
  hint: "[file]",
  description: "Write this session's report as one web page",
  async run(session: LiveSession, args: string): Promise<Outcome> {
    const { workspace, userHome } = session.runtime.places;
    const name = expandHome(args.replace(/^(["'])(.*)\1$/, "$2"), userHome);
    const path = resolve(workspace, name || `weft-${session.id.slice(0, 8)}.html`);
    await (await import("../../report/page.ts")).writeReport(session.runtime, path);
    return { text: `Wrote ${path}. It holds the whole conversation, so look it over before you share it.` };
  },
};
