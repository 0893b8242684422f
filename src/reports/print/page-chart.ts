import type { Chart as ChartClass } from "chart.js";
import { printable } from "../../util/terminal.ts";
import { DAY, dayOf } from "../filters.ts";
import { checkedCalls, type ModelBreakdown, type Row } from "../report.ts";
import { each, section, text } from "./page-tables.ts";
import { counted, percent, whole } from "./tables.ts";

interface ChartData {
  days: string[];
  /** A line for each model. A day without checked calls is `null`. */
  lines: { label: string; points: ({ rate: number; words: string } | null)[] }[];
}

/** More lines than this cannot be told apart at a glance. */
export const FIRST_MODELS = 5;
/** Far apart, so that the first few models are easy to tell from each other. */
const HUES = [15, 215, 145, 285, 48, 335, 185, 90, 250, 32, 310, 168];
/** Past this, as when a clock was once wrong, each run of days without calls takes one step of the axis. */
const MAX_AXIS_DAYS = 1000;

function axisOf(rows: readonly Row[]): string[] {
  const times = rows.map(({ name }) => Date.parse(name));
  const isLong = (times.at(-1) ?? 0) - (times[0] ?? 0) > MAX_AXIS_DAYS * DAY;
  return times.flatMap((time, index) => {
    const length = ((times[index + 1] ?? time + DAY) - time) / DAY;
    return Array.from({ length: isLong ? Math.min(length, 2) : length }, (_, day) => dayOf(time + day * DAY));
  });
}

export function chartData(rows: readonly Row[], models: readonly ModelBreakdown[]): ChartData {
  const days = axisOf(rows);
  const pointOf = (row: Row): [string, { rate: number; words: string }] => [
    row.name,
    {
      rate: 100 * row.faultRate,
      words: `${percent(row.faultRate)} (${whole(row.faults)} of ${counted(row.calls, "call")})`,
    },
  ];
  const lines = models.map(({ name, days: own }) => {
    const points = new Map(own.filter((row) => checkedCalls(row) > 0).map(pointOf));
    return { label: printable(name), points: days.map((day) => points.get(day) ?? null) };
  });
  return { days, lines };
}

/** The legend says which lines to draw. `shown` are those of `models`, the chart's lines, that belong in this panel. */
export function chartSection(
  models: readonly ModelBreakdown[],
  shown: readonly ModelBreakdown[],
  all: boolean,
): string {
  const key = (model: ModelBreakdown, place: number): string => {
    const line = models.indexOf(model);
    const checked = all || place < FIRST_MODELS ? " checked" : "";
    return `<label style="--hue:${HUES[line % HUES.length]}"><input type="checkbox" autocomplete="off" value="${line}"${checked}><span>${text(model.name)}</span></label>`;
  };
  return section(
    "Fault rate by day (UTC)",
    `<div class="chart"><canvas role="img" aria-label="Fault rate by day"></canvas></div>
<p class="readout" aria-live="polite">Point at a dot, or tap it, for its figures. A line breaks where there were no checked calls.</p>
<div class="legend"${shown.length > 1 ? "" : " hidden"}><p class="left-out"></p>${each(shown, key)}</div>`,
  );
}

/** Runs in the browser. The page holds this function's own text, so it can use nothing from outside itself. */
export function runCharts(Chart: typeof ChartClass, { days, lines }: ChartData): void {
  let chart: { destroy(): void } | undefined;
  const draw = (): void => {
    chart?.destroy();
    const card = document.querySelector("article:not([hidden]) canvas")?.closest("section");
    if (!card) return;
    const part = <T extends Element>(selector: string): T => card.querySelector(selector) as T;
    const boxes = [...card.querySelectorAll("input")];
    const ticked = boxes.filter(({ checked }) => checked);
    part(".left-out").textContent =
      ticked.length < boxes.length
        ? `Showing ${ticked.length} of ${boxes.length} models, listed by fault rate. Tick others to add them.`
        : "";
    const shown = ticked.flatMap(({ value }) => lines[Number(value)] ?? []);
    const datasets = shown.map(({ label, points }, index) => {
      const colour = getComputedStyle(ticked[index] as Element).accentColor;
      const data = points.map((point) => point?.rate ?? null);
      return { label, data, borderColor: colour, backgroundColor: colour, borderWidth: 2, pointRadius: 2.5 };
    });
    const ticks = { color: getComputedStyle(part(".readout")).color };
    chart = new Chart(part<HTMLCanvasElement>("canvas"), {
      type: "line",
      data: { labels: days, datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "nearest", intersect: false },
        scales: {
          x: { offset: true, grid: { display: false }, ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 32 } },
          y: {
            beginAtZero: true,
            suggestedMax: 1,
            grid: { color: getComputedStyle(card).borderTopColor },
            ticks: { ...ticks, callback: (value) => `${Number(Number(value).toFixed(2))}%` },
          },
        },
        // Text on the canvas cannot wrap, so the page itself holds the legend and the figures of a point.
        plugins: { legend: { display: false }, tooltip: { enabled: false } },
        onHover(_event, [point]) {
          const line = point && shown[point.datasetIndex];
          if (line)
            part(".readout").textContent = `${days[point.index]}, ${line.label}: ${line.points[point.index]?.words}`;
        },
      },
    });
  };
  for (const event of ["hashchange", "change"]) addEventListener(event, draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
}
