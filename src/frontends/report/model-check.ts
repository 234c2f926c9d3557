import { createTextFilter } from "../../app/safety/text-filter.ts";
import { createHost } from "../../app/session/host.ts";
import { closeModel, selectModel } from "../../app/session/model-choice.ts";
import { loadConfig } from "../../app/session/resources.ts";
import { type Model, modelName } from "../../model/model.ts";
import { UsageError } from "../../parse/parse.ts";
import { PROBE_REQUESTS, probe, probeCost } from "../../providers/probe.ts";
import { dollars } from "../../text/strings.ts";
import { table } from "../../text/table.ts";
import type { Arguments } from "../arguments.ts";
import { versionText } from "../help.ts";
import { agentOptions } from "../options.ts";
import { print, printJson, tell } from "../output.ts";

/** `weft models --check [MODEL]`. The report goes to stdout, and holds no key and no address. */
export async function checkModel(args: Arguments): Promise<number> {
  const options = await agentOptions(args);
  if (args.words.length > (options.model ? 0 : 1)) throw new UsageError("--check takes one model at a time");
  const { places } = createHost(options);
  const { settings } = await loadConfig(places, options);
  const choice = await selectModel(places, settings, { ...options, model: options.model ?? args.words[0] });
  if (!choice.provider) throw new UsageError(choice.missing);
  try {
    const { model } = choice;
    if (probeCost(model).most > (options.maxCost ?? Number.POSITIVE_INFINITY))
      throw new UsageError(`The check costs ${costText(model)}, which is over --max-cost`);
    tell(`Sending ${PROBE_REQUESTS} small requests to ${modelName(model)}, for ${costText(model)}.`);
    const { api, verdicts, notes, usage } = await probe(choice.provider, new AbortController().signal);
    const { redact } = createTextFilter(places, () => choice.keys, tell);
    // An address may name a company, an account or a project.
    const scrub = (text: string): string =>
      redact(text)
        .replace(/https?:\/\/\S*[^\s.,:)]|\barn:\S+|\bprojects\/[^\s/]+/g, "[address]")
        .replaceAll(places.userHome, "~");
    const report = {
      weft: versionText(),
      node: `${process.version} ${process.platform} ${process.arch}`,
      model: scrub(modelName(model)),
      api,
      checks: verdicts.map((verdict) => ({ ...verdict, detail: scrub(verdict.detail) })),
      notes: [...new Set([...choice.warnings, ...notes])].map(scrub),
      cost: usage.cost.total,
    };
    if (args.flags.has("json")) printJson(report, 2);
    else {
      print(`weft ${report.weft}, Node ${report.node}\n${report.model}${api ? ` over ${api}` : ""}\n`);
      print(table(report.checks.map(({ status, name, detail }) => [status, name, detail])));
      print(["", ...report.notes, `Cost: ${dollars(report.cost)}${model.planUsageUrl ? ", notional" : ""}`].join("\n"));
    }
    return verdicts.some(({ status }) => status === "failed") ? 1 : 0;
  } finally {
    await closeModel(choice);
  }
}

function costText(model: Model): string {
  const { likely, most } = probeCost(model);
  if (most === 0) return "no known price";
  return model.planUsageUrl
    ? `a notional ${dollars(likely)} of your plan`
    : `about ${dollars(likely)}, and at most ${dollars(most)}`;
}
