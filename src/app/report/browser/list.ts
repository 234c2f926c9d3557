import { element } from "./element.ts";
import { indexAfter } from "./keys.ts";

/** `show` replaces the lines. `reveal` scrolls to one and makes it the list's stop for the Tab key. */
export type LazyList = {
  element: HTMLElement;
  show(count: number, lineAt: (index: number) => HTMLElement): void;
  reveal(index: number): HTMLElement | undefined;
};

const CHUNK = 50;
const CONTROLS = "summary, button";

/** A scrolling list that builds its lines only as they come near the view. The arrow keys move among them. */
export function lazyList(name: string): LazyList {
  const list = element("div", "lines");
  Object.assign(list, { role: "group", ariaLabel: name, tabIndex: -1 });
  let chunks: HTMLElement[] = [];
  let lines: HTMLElement[] = [];
  let build: (index: number) => HTMLElement;
  let length = 0;
  let current = 0;

  function setTabStop(index: number, isStop: boolean): void {
    for (const control of lines[index]?.querySelectorAll<HTMLElement>(CONTROLS) ?? [])
      control.tabIndex = isStop ? 0 : -1;
  }

  function fill(number: number): void {
    const chunk = chunks[number];
    if (!chunk || chunk.firstChild) return;
    for (let index = number * CHUNK; index < Math.min(length, (number + 1) * CHUNK); index++) {
      lines[index] = chunk.appendChild(build(index));
      setTabStop(index, index === current);
    }
  }

  function moveTo(index: number): void {
    setTabStop(current, false);
    current = index;
    setTabStop(current, true);
  }

  function reveal(index: number): HTMLElement | undefined {
    // With its neighbours built too, their heights cannot move the line after it has been scrolled to.
    for (const step of [-1, 0, 1]) fill(Math.floor(index / CHUNK) + step);
    const line = lines[index];
    if (!line) return undefined;
    moveTo(index);
    const top = line.offsetTop - list.scrollTop;
    if (top < 0 || top > list.clientHeight - 40) list.scrollTop = line.offsetTop - list.clientHeight / 3;
    return line;
  }

  const nearing = new IntersectionObserver(
    (seen) => {
      const near = new Set(seen.flatMap(({ isIntersecting, target }) => (isIntersecting ? target : [])));
      for (const [number, chunk] of chunks.entries()) if (near.has(chunk)) fill(number);
    },
    { root: list, rootMargin: "600px" },
  );
  list.addEventListener("focusin", ({ target }) => {
    const index = lines.findIndex((line) => target instanceof Node && line?.contains(target));
    if (index >= 0) moveTo(index);
  });
  list.onkeydown = (event) => {
    // In an opened text the arrow keys scroll.
    const index = event.target instanceof HTMLPreElement ? undefined : indexAfter(event, current, length);
    if (index !== undefined) controlOf(reveal(index))?.focus();
  };

  return {
    element: list,
    reveal,
    show(count: number, lineAt: (index: number) => HTMLElement): void {
      [length, build, lines, current] = [count, lineAt, [], 0];
      nearing.disconnect();
      chunks = Array.from({ length: Math.ceil(count / CHUNK) }, (_, number) => {
        const chunk = element("div", "chunk");
        chunk.style.setProperty("--lines", String(Math.min(CHUNK, count - number * CHUNK)));
        nearing.observe(chunk);
        return chunk;
      });
      list.replaceChildren(...chunks);
      list.scrollTop = 0;
      fill(0);
    },
  };
}

export function controlOf(line: HTMLElement | undefined): HTMLElement | undefined {
  return line?.querySelector<HTMLElement>(CONTROLS) ?? undefined;
}
