import uPlot from "uplot";
import { keysOf, type PageRequest } from "../../../report/page/types.ts";
import { element, sum, swatch } from "./element.ts";

type ChartOptions = {
  steps: readonly PageRequest[];
  /** The series, from the bottom up. A key names its colour. */
  names: Record<string, string>;
  valuesOf(step: PageRequest): number[];
  height: number;
  /** Whether rebuilds and cache misses are marked. */
  marked: boolean;
  format(value: number): string;
  formatTick(value: number): string;
  choose(request: number): void;
};

/** `draw` has to wait until the element is in the page, and is called again when the colours change. */
type Chart = { element: HTMLElement; draw(): void; select(request: number): void };

function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Stacked values by request. The legend gives those under the pointer, or else those of the chosen request. */
export function stackedChart(options: ChartOptions): Chart {
  const { steps, names, valuesOf, height, marked, format, formatTick, choose } = options;
  const keys = keysOf(names);
  const canvas = element("div", "plot");
  const legend = element("div", "legend");
  let plot: uPlot | undefined;
  let chosen = 1;

  function describe(request: number): void {
    const step = steps[request - 1];
    if (!step) return;
    const values = valuesOf(step);
    const entries = keys.flatMap((key, index) =>
      steps.some((other) => valuesOf(other)[index])
        ? element("span", "", swatch(key), `${names[key]} `, element("b", "", format(values[index] ?? 0)))
        : [],
    );
    const total = element("span", "", `Request ${request} `, element("b", "", format(sum(values))));
    legend.replaceChildren(total, ...entries);
    canvas.title = [...step.rebuilds, step.miss ?? ""].join("\n").trim();
  }

  function mark(chart: uPlot): void {
    const { ctx, bbox } = chart;
    const unit = devicePixelRatio;
    const line = (x: number, style: string, dash: number[]): void => {
      ctx.strokeStyle = style;
      ctx.lineWidth = unit;
      ctx.setLineDash(dash);
      ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
    };
    const fill = (name: string, path: string): void => {
      ctx.fillStyle = colour(name);
      ctx.fill(new Path2D(path));
    };
    const half = 4 * unit;
    ctx.save();
    for (const [index, step] of steps.entries()) {
      const x = chart.valToPos(index + 1, "x", true);
      if (x < bbox.left || x > bbox.left + bbox.width) continue;
      if (index + 1 === chosen) line(x, colour("ink"), []);
      if (!marked) continue;
      if (step.rebuilds.length > 0) {
        line(x, colour("dim"), [3 * unit, 3 * unit]);
        fill("ink", `M${x} ${bbox.top - 20 * unit}l${half} ${half}l${-half} ${half}l${-half} ${-half}z`);
      }
      if (step.miss) fill("bad", `M${x - half} ${bbox.top - 9 * unit}h${2 * half}l${-half} ${7 * unit}z`);
    }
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
        padding: [marked ? 22 : 8, 8, 0, 0],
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
    element: element("div", "", canvas, legend),
    draw,
    select(request: number): void {
      chosen = request;
      if (plot?.status === 1) plot.redraw(false);
      describe(request);
    },
  };
}
