import { sum } from "../../../report/apportion.ts";
import { grouped } from "../../../text/strings.ts";

/** Builds every element of the page. A string becomes a text node, so a session's text can never become markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  classes: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

export function button(classes: string, text: string, description: string, act: () => void): HTMLButtonElement {
  const made = element("button", classes, text);
  made.title = description;
  made.ariaLabel = description;
  made.onclick = (event) => {
    event.preventDefault();
    act();
  };
  return made;
}

/** `key` is a kind or a charge, whose colour is the CSS variable of that name. */
function coloured(classes: string, key: string): HTMLElement {
  const made = element("span", classes);
  made.style.background = `var(--${key})`;
  return made;
}

export function swatch(key: string): HTMLElement {
  return coloured("swatch", key);
}

/** One bar, shared out among `keys`. */
export function shareBar(keys: readonly string[], values: readonly number[]): HTMLElement {
  const shares = keys.map((key, index) => {
    const share = coloured("", key);
    share.style.flexGrow = String((1000 * (values[index] ?? 0)) / (sum(values) || 1));
    return share;
  });
  return element("div", "shares", ...shares);
}

/** An estimated count, marked as one. */
export function about(tokens: number): string {
  return tokens > 0 ? `~${grouped(tokens)}` : "0";
}

/** Scrolls to a section, and takes the keyboard's focus along: to `target`, or else to the section. */
export function jumpTo(section: HTMLElement, target = section): void {
  if (target === section) section.tabIndex = -1;
  target.focus({ preventScroll: true });
  section.scrollIntoView();
}
