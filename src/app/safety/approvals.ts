import { join } from "node:path";
import * as z from "zod/mini";
import type { Places } from "../../host/places.ts";
import { writePrivateJson } from "../../host/text/private-file.ts";
import { readVersioned } from "../../host/text/versioned-file.ts";
import { ruleSchema } from "../../permissions/settings.ts";
import { messageOf } from "../../text/strings.ts";

const VERSION = 1;

/** The rules that "always" answers have added. They are kept in the weft home, where no project can write its own. */
export type Approvals = { list(): string[]; add(rules: string[]): void };

export function openApprovals({ weftHome, workspace }: Places, onNotice: (text: string) => void): Approvals {
  const path = join(weftHome, "approvals.json");
  let rules: string[] | undefined;

  function read(): Record<string, string[]> {
    const store = readVersioned(path, VERSION, z.object({ projects: z.record(z.string(), z.array(ruleSchema)) }));
    if (store && "problem" in store) throw new Error(store.problem);
    return store?.value.projects ?? {};
  }

  function list(): string[] {
    try {
      rules ??= read()[workspace] ?? [];
    } catch (error) {
      rules = [];
      onNotice(`Saved approvals were not loaded. ${messageOf(error)}`);
    }
    return rules;
  }

  function add(added: string[]): void {
    rules = [...list(), ...added];
    try {
      // Read again, since another session may have added its own.
      const projects = read();
      projects[workspace] = [...new Set([...(projects[workspace] ?? []), ...added])];
      writePrivateJson(path, { version: VERSION, projects });
    } catch (error) {
      onNotice(`The approval holds for this session, but was not saved. ${messageOf(error)}`);
    }
  }

  return { list, add };
}
