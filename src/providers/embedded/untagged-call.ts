import { isClosed, scanJson } from "../arguments.ts";

/** `whole` is false if the reply ended inside the arguments. */
type UntaggedCall = { name: string; json: string; whole: boolean };

type UntaggedCallReader = {
  /** Takes more of the reply, and gives the call if the reply has turned out to be one. */
  add(text: string): UntaggedCall | undefined;
  end(): UntaggedCall | undefined;
};

/**
 * A small model often leaves out the tags around a call. So a reply that starts like the JSON of a call to one of
 * `tools`, with any spacing, is read as that call. Any other text goes to `passOn` as soon as that is clear.
 */
export function untaggedCallReader(tools: readonly string[], passOn: (text: string) => void): UntaggedCallReader {
  const openings = new Map(tools.map((name) => [`{"name":${JSON.stringify(name)},"arguments":{`, name]));
  let held: string | undefined = "";
  let call: UntaggedCall | undefined;
  let state = scanJson("{");

  function release(): void {
    if (held) passOn(held);
    held = undefined;
  }

  return {
    add(text: string): UntaggedCall | undefined {
      let rest = "";
      for (const character of text) {
        if (call?.whole) break;
        if (call) {
          state = scanJson(character, state);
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
    end(): UntaggedCall | undefined {
      if (!call) release();
      return call;
    },
  };
}
