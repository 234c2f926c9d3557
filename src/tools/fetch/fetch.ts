import * as z from "zod/mini";
import { defineTool, type Intent, type Tool, type ToolOutput } from "../../loop/tool.ts";
import { oneLine } from "../../text/strings.ts";
import type { WebAccess } from "./page.ts";

export function fetchTool(access: WebAccess): Tool {
  return defineTool({
    name: "fetch",
    description: "Get a web page's text as Markdown.",
    schema: z.object({ url: z.string() }),
    describe: ({ url }): Intent => ({ kind: "read", title: oneLine(`fetch ${webAddress(url).href}`, 200) }),
    async run({ url }, context): Promise<ToolOutput> {
      return (await import("./page.ts")).fetchPage(webAddress(url), access, context);
    },
  });
}

/** An address with no scheme is taken as HTTPS. */
function webAddress(text: string): URL {
  const given = text.trim();
  const address = /^[a-z][a-z\d+.-]*:(?!\d)|^[/.~]/i.test(given) ? given : `https://${given}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new Error("url must be an http:// or https:// address. For a file, use read.");
}
