import type { Draft } from "../../log/entries.ts";
import type { Provider } from "../../model/provider.ts";
import { UsageError } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";
import type { HostOptions } from "../settings/options.ts";
import { closeModel, type ModelChoice, selectModel } from "./model-choice.ts";
import type { LiveSession } from "./session.ts";

export type ModelSelector = Pick<HostOptions, "model" | "baseUrl" | "local">;

/** The models that a session holds open: its own, and any that writes its summaries. */
export class SessionModels {
  choice: ModelChoice;
  /** How the present model was asked for. */
  wish: ModelSelector;
  readonly #session: LiveSession;
  readonly #summarisers = new Map<string, Promise<ModelChoice>>();

  constructor(session: LiveSession, choice: ModelChoice) {
    const { model, baseUrl, local } = session.options;
    this.#session = session;
    this.choice = choice;
    this.wish = { model, baseUrl, local };
  }

  /** A model of the provider that `--base-url` led to is looked for there too. */
  wishFor(model: string): ModelSelector {
    return { model, baseUrl: model.startsWith(`${this.choice.model.provider}/`) ? this.wish.baseUrl : undefined };
  }

  /** A turn that is running keeps the old model. So what this returns is to be called once that turn has ended. */
  async switchTo({ model, baseUrl, local }: ModelSelector): Promise<() => Promise<void>> {
    const { places, resources, journal } = this.#session;
    const wish = { model, baseUrl, local };
    const choice = await selectModel(places, resources.settings, wish);
    if (!choice.provider) throw new UsageError(choice.missing);
    const old = this.choice;
    this.choice = choice;
    this.wish = wish;
    const change: Draft = { type: "model_change", provider: choice.model.provider, modelId: choice.model.id };
    journal.append(change);
    for (const warning of choice.warnings) this.#session.warn(warning);
    return () => {
      // That turn's replies would make a resume choose the old one.
      const { provider, id } = journal.view.tally.model ?? choice.model;
      if (this.choice === choice && (provider !== change.provider || id !== change.modelId)) journal.append(change);
      return closeModel(old);
    };
  }

  /** The model of `compaction.model`. If it cannot be had, the session's own writes the summaries. */
  async summariser(): Promise<Provider | undefined> {
    const { places, options, resources } = this.#session;
    const name = options.compaction?.model ?? resources.settings.compaction?.model;
    if (!name) return undefined;
    try {
      const choice = this.#summarisers.get(name) ?? selectModel(places, resources.settings, this.wishFor(name));
      this.#summarisers.set(name, choice);
      return (await choice).provider;
    } catch (error) {
      this.#session.warn(`compaction.model is not used: ${messageOf(error)}`);
      return undefined;
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([
      closeModel(this.choice),
      ...[...this.#summarisers.values()].map((choice) => choice.then(closeModel)),
    ]);
  }
}
