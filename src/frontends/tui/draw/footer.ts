import { setupFor } from "../../../app/session/profile.ts";
import type { Runtime } from "../../../app/session/runtime.ts";
import { promptTokens } from "../../../model/usage.ts";
import { dollars } from "../../../text/strings.ts";
import { dotted } from "../input/keys.ts";
import { visibleWidth } from "../pi-tui.ts";
import { gaugeBar, gaugeOf } from "./gauge.ts";
import { clean, clip, rounded } from "./lines.ts";
import type { Theme } from "./theme.ts";

/** The context, the cache and the cost; then the model and what it may do. They share a line where they fit. */
export function footerLines(
  { journal: { view }, profile, processes }: Pick<Runtime, "journal" | "profile" | "processes">,
  width: number,
  theme: Theme,
): string[] {
  const { model: choice, permissions: policy } = profile();
  const { usage, thinking } = view.tally;
  const gauge = gaugeOf(view, setupFor(profile()));
  const dim = (text: string): string => theme.fg("dim", text);
  const narrow = width < 60;

  const percent = Math.ceil((100 * gauge.used) / gauge.window);
  const sent = promptTokens(usage);
  const fill = theme.fg(gauge.used > gauge.limit * 0.85 ? "warning" : "muted", `${percent}%`);
  const running = processes.snapshots().filter(({ status }) => status === "running").length;
  const figures = dotted(
    narrow ? " " : ` of ${rounded(gauge.window)}`,
    sent > 0 && `cache ${Math.floor((100 * usage.cacheRead) / sent)}%`,
    usage.cost.total > 0 && `${dollars(usage.cost.total)}${choice.model.planUsageUrl ? " notional" : ""}`,
    running > 0 && `${running} in background`,
  ).replace(/^ ( |$)/, "$1");
  const left = `  ${gaugeBar(gauge, narrow ? 8 : width < 100 ? 12 : 20, theme)} ${fill}${dim(figures)}`;

  const mode = policy.readOnly ? "read-only" : `approval: ${policy.approval}`;
  const guards = [
    policy.planning
      ? theme.fg("accent", "plan mode")
      : theme.fg(policy.approval === "never" && !policy.readOnly ? "warning" : "dim", mode),
    ...(policy.sandbox ? [] : [theme.fg("warning", "no sandbox")]),
  ].join(dim(" · "));
  const name = choice.provider ? dotted(clean(choice.model.id), thinking !== "off" && thinking) : "no model";
  const right = theme.fg("muted", clip(name, Math.max(8, width - visibleWidth(guards) - 6))) + dim(" · ") + guards;

  const gap = width - 1 - visibleWidth(left) - visibleWidth(right);
  return gap >= 3 ? [left + " ".repeat(gap) + right] : [left, `  ${right}`];
}
