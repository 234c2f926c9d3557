import uPlot from "uplot";
import { sum } from "../../../report/apportion.ts";
import { keysOf, type PageRequest } from "../../../report/page/types.ts";
import { element, swatch } from "./element.ts";
import { indexAfter } from "./keys.ts";
import type { Markers } from "./markers.ts";
import type { Chosen } from "./request.ts";

type ChartOptions = {
  title: string;
  steps: readonly PageRequest[];
  /** The series, from the bottom up. A key names its colour. */
  names: Record<string, string>;
  valuesOf(step: PageRequest): number[];
  height: number;
  markers?: Markers;
  /** A series' value, the sum of a request's, and a label of the axis. */
  format(value: number): string;
  formatTotal(value: number, step: PageRequest): string;
  formatTick(value: number): string;
  choose(request: number): void;
  visit(request: number): void;
};

/** `draw` has to wait until the element is in the page, and is called again when the colours change. */
type Chart = { element: HTMLElement; draw(): void; select(chosen: Chosen): void };

function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Stacked values by request. The legend gives those under the pointer, or else those of the chosen request. */
export function stackedChart(options: ChartOptions): Chart {
  const { title, steps, names, valuesOf, height, markers, format, formatTotal, formatTick, choose, visit } = options;
  const keys = keysOf(names);
  const canvas = element("div", "plot");
  const legend = element("div", "legend");
  let plot: uPlot | undefined;
  let chosen = 1;
  const inUse = keys.map((_, index) => steps.some((step) => valuesOf(step)[index]));
  Object.assign(canvas, { tabIndex: 0, role: "slider", ariaLabel: title, ariaValueMin: 1, ariaValueMax: steps.length });
  canvas.onkeydown = (event) => {
    const index = indexAfter(event, chosen - 1, steps.length);
    if (index !== undefined) choose(index + 1);
    else if (event.key === "Enter") visit(chosen);
  };

  function describe(request: number): void {
    const step = steps[request - 1];
    if (!step) return;
    const values = valuesOf(step);
    const entries = keys.flatMap((key, index) =>
      inUse[index]
        ? element("span", "", swatch(key), `${names[key]} `, element("b", "", format(values[index] ?? 0)))
        : [],
    );
    const total = element("span", "", `Request ${request}: `, element("b", "", formatTotal(sum(values), step)));
    legend.replaceChildren(total, ...entries);
  }

  function mark(chart: uPlot): void {
    const { ctx, bbox } = chart;
    const xOf = (request: number): number | undefined => {
      // A rebuild after the last request stands at the right edge.
      const x = chart.valToPos(Math.min(request, steps.length + 0.5), "x", true);
      return x < bbox.left || x > bbox.left + bbox.width + 1 ? undefined : x;
    };
    markers?.place((request) => {
      const x = xOf(request);
      return x && x / devicePixelRatio;
    });
    const x = xOf(chosen);
    if (x === undefined) return;
    ctx.save();
    Object.assign(ctx, { strokeStyle: colour("ink"), lineWidth: devicePixelRatio });
    ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
    ctx.restore();
  }

  function draw(): void {
    plot?.destroy();
    // The tallest sum is drawn first, and each lower one over it.
    const layers = keys
      .map((key, index) => ({ key, tops: steps.map((step) => sum(valuesOf(step).slice(0, index + 1))) }))
      .reverse();
    const axis = { stroke: colour("dim"), ticks: { show: false }, font: "12px system-ui, sans-serif" };
    const paths = uPlot.paths.bars?.({ size: [steps.length > 60 ? 1 : 0.85, 80] });
    plot = new uPlot(
      {
        width: canvas.clientWidth,
        height,
        padding: [8, 18, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { x: true, dist: 6 }, sync: { key: "requests" } },
        scales: {
          x: { time: false, range: (_, least, most) => [least - 0.5, most + 0.5] },
          y: { range: (_, __, most) => [0, most * 1.05 || 1] },
        },
        axes: [
          { ...axis, size: 28, grid: { show: false }, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 5e3, 1e4, 1e5] },
          {
            ...axis,
            size: 56,
            grid: { stroke: colour("line"), width: 1 },
            values: (_, ticks) => ticks.map(formatTick),
          },
        ],
        series: [{}, ...layers.map(({ key }) => ({ fill: colour(key), width: 0, paths, points: { show: false } }))],
        hooks: { draw: [mark], setCursor: [({ cursor }) => describe(cursor.idx == null ? chosen : cursor.idx + 1)] },
      },
      [steps.map((_, index) => index + 1), ...layers.map(({ tops }) => tops)],
      canvas,
    );
    plot.over.onclick = () => plot?.cursor.idx != null && choose(plot.cursor.idx + 1);
  }

  new ResizeObserver(() => plot?.setSize({ width: canvas.clientWidth, height })).observe(canvas);
  return {
    element: element("div", "", markers?.strip ?? "", canvas, legend, markers?.caption ?? ""),
    draw,
    select({ number }: Chosen): void {
      chosen = number;
      if (plot?.status === 1) plot.redraw(false);
      describe(number);
      Object.assign(canvas, { ariaValueNow: number, ariaValueText: legend.firstChild?.textContent });
    },
  };
}
