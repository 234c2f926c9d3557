import { isClosed, scan } from "../arguments.ts";

/** `whole` is false if the reply ended inside the arguments. */
export type BareCall = { name: string; json: string; whole: boolean };

export type BareCallReader = {
  /** Takes more of the reply, and gives the call if the reply has turned out to be one. */
  add(text: string): BareCall | undefined;
  end(): BareCall | undefined;
};

/**
 * A small model often leaves out the tags around a call. A reply that starts as a call of one of `tools` does, however it
 * is spaced, is taken for one. Any other goes to `passOn`, as soon as that is clear.
 */
export function bareCallReader(tools: readonly string[], passOn: (text: string) => void): BareCallReader {
  const openings = new Map(tools.map((name) => [`{"name":${JSON.stringify(name)},"arguments":{`, name]));
  let held: string | undefined = "";
  let call: BareCall | undefined;
  let state = scan("{");

  function release(): void {
    if (held) passOn(held);
    held = undefined;
  }

  return {
    add(text: string): BareCall | undefined {
      let rest = "";
      for (const character of text) {
        if (call?.whole) break;
        if (call) {
          state = scan(character, state);
          call = { name: call.name, json: call.json + character, whole: isClosed(state) };
        } else if (held === undefined) rest += character;
        else {
          held += character;
          const start = held.replace(/\s/g, "");
          const name = openings.get(start);
          if (name) call = { name, json: "{", whole: false };
          else if (![...openings.keys()].some((opening) => opening.startsWith(start))) release();
        }
      }
      if (rest) passOn(rest);
      return call;
    },
    end(): BareCall | undefined {
      if (!call) release();
      return call;
    },
  };
}
