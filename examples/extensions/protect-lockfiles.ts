// Keeps the model from editing lock files by hand, and tells it what to do instead.
import type { Extension } from "weft-agent";

const LOCKFILE = /(^|[/\\])(package-lock\.json|pnpm-lock\.yaml|go\.sum|[^/\\]+\.lock)$/;

export default {
  apiVersion: 1,
  beforeCall({ name, arguments: { path } }) {
    if ((name === "edit" || name === "write") && LOCKFILE.test(String(path))) {
      return { veto: `${path} is generated. Change the manifest and run the package manager.` };
    }
    return undefined;
  },
} satisfies Extension;
