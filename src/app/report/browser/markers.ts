import { button, element } from "./element.ts";
import { type Incident, incidentText } from "./incidents.ts";
import { indexAfter } from "./keys.ts";

/** `place` puts each marker at the pixel that `leftOf` gives for its request, and hides it if there is none. */
export type Markers = {
  strip: HTMLElement;
  caption: HTMLElement;
  place(leftOf: (request: number) => number | undefined): void;
};

type MarkerActions = { pick(incident: Incident): void; explain(incident: Incident): void };

/** A button above the chart for each miss and rebuild. The caption tells of the one last pointed at or focused. */
export function markersFor(
  incidents: readonly Incident[],
  requests: number,
  { pick, explain }: MarkerActions,
): Markers {
  const caption = element(
    "p",
    "caption dim",
    incidents.length > 0 ? "Point at a marker to see what happened there." : "",
  );
  const strip = element("div", "markers");
  const markers = incidents.map((incident) => {
    const text = incidentText(incident, requests);
    const marker = button(`marker ${incident.kind}`, "", text, () => pick(incident));
    marker.onpointerenter = marker.onfocus = () => {
      const link = button("link", "Details", `Details: ${text}`, () => explain(incident));
      caption.replaceChildren(element("span", incident.kind, `${text} `), link);
    };
    return { marker: strip.appendChild(marker), incident };
  });
  const visible = (): HTMLElement[] => markers.flatMap(({ marker }) => (marker.hidden ? [] : marker));
  const setTabStop = (stop: HTMLElement | undefined): void => {
    for (const { marker } of markers) marker.tabIndex = marker === stop ? 0 : -1;
  };
  strip.onkeydown = (event) => {
    const all = visible();
    const at = event.target instanceof HTMLElement ? all.indexOf(event.target) : 0;
    const next = all[indexAfter(event, at, all.length) ?? -1];
    if (next) setTabStop(next);
    next?.focus();
  };
  return {
    strip,
    caption,
    place(leftOf: (request: number) => number | undefined): void {
      for (const { marker, incident } of markers) {
        const left = leftOf(incident.request);
        marker.hidden = left === undefined;
        marker.style.left = `${left ?? 0}px`;
      }
      // A marker gives up the part of its target that is nearer to a neighbour, so that close ones can be told apart.
      for (const kind of ["missed", "rebuilt"]) {
        const row = visible().filter(({ classList }) => classList.contains(kind));
        const lefts = row.map(({ style }) => Number.parseFloat(style.left));
        for (const [at, { style }] of row.entries())
          for (const [side, step] of [
            ["--before", -1],
            ["--after", 1],
          ] as const)
            style.setProperty(
              side,
              `${Math.min(12, Math.abs((lefts[at + step] ?? Infinity) - (lefts[at] ?? 0)) / 2)}px`,
            );
      }
      setTabStop(visible()[0]);
    },
  };
}
