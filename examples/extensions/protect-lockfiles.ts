// Keeps the model from editing lock files by hand, and tells it what to do instead.
import type { Extension } from "weft-agent";

const LOCKFILE = /(^|[/\\])(package-lock\.json|pnpm-lock\.yaml|go\.sum|[^/\\]+\.lock)$/;

function changedBy(tool: string, { path, patch }: Record<string, unknown>): string[] {
  // Some models are given apply_patch in place of edit.
  if (tool === "apply_patch") return String(patch).match(/(?<=^\*\*\* (\w+ File|Move to): ).*\S/gm) ?? [];
  return tool === "edit" || tool === "write" ? [String(path)] : [];
}

export default {
  apiVersion: 1,
  beforeCall({ name, arguments: args }) {
    const lockfile = changedBy(name, args).find((path) => LOCKFILE.test(path));
    return lockfile
      ? { veto: `${lockfile} is generated. Change the manifest and run the package manager.` }
      : undefined;
  },
} satisfies Extension;
