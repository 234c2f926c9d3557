/** The only way in which the page is built. A string becomes a text node, so no text of a session can be markup. */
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

/** A dot in the colour of a kind or a charge. */
export function swatch(key: string): HTMLElement {
  return element("span", `swatch ${key}`);
}

/** One bar, shared out among `keys`. */
export function shareBar(keys: readonly string[], values: readonly number[]): HTMLElement {
  const shares = keys.map((key, index) => {
    const share = element("span", key);
    share.style.flexGrow = String((1000 * (values[index] ?? 0)) / (sum(values) || 1));
    return share;
  });
  return element("div", "shares", ...shares);
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function percent(part: number, whole: number): string {
  return whole > 0 ? `${Math.round((100 * part) / whole)}%` : "–";
}
