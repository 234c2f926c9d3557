import { expect, test } from "vitest";
import { createEventBus } from "../../../src/app/session/events.ts";

test("a reload repeats a warning only if the user has seen it", () => {
  const events = createEventBus();
  const seen = [];
  const reload = () => [events.forgetWarnings(), events.warn("The server is not running")];
  reload();
  reload();
  events.subscribe((event) => seen.push(event));
  expect(seen).toHaveLength(1);
  reload();
  expect(seen).toHaveLength(2);
});
