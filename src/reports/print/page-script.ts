import type { Chart as ChartClass } from "chart.js";

/** One line of a chart. A day without calls is `null`. */
export interface Series {
  label: string;
  hue: number;
  points: ({ calls: number; faults: number } | null)[];
}

export interface ChartData {
  days: string[];
  /** The lines of each tab, in the order of the tabs. */
  tabs: Series[][];
}

/** Runs in the browser. The page holds this function's own text, so it can use nothing from outside itself. */
export function runPage(Chart: typeof ChartClass, { days, tabs: lines }: ChartData): void {
  const tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
  const panels = [...document.querySelectorAll<HTMLElement>("[role=tabpanel]")];
  const dark = matchMedia("(prefers-color-scheme: dark)");
  let chart: { destroy(): void } | undefined;
  let selected = 0;

  const draw = (): void => {
    chart?.destroy();
    const canvas = panels[selected]?.querySelector("canvas");
    const series = lines[selected];
    if (!canvas || !series) return;
    const theme = getComputedStyle(document.body);
    const ticks = { color: theme.getPropertyValue("--muted") };
    const datasets = series.map(({ label, hue, points }) => {
      const colour = `hsl(${hue}, 65%, ${dark.matches ? 62 : 42}%)`;
      const data = points.map((point) => point && (100 * point.faults) / point.calls);
      return { label, data, borderColor: colour, backgroundColor: colour, borderWidth: 2, pointRadius: 2.5 };
    });
    chart = new Chart(canvas, {
      type: "line",
      data: { labels: days, datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        spanGaps: true,
        interaction: { mode: "index", intersect: false },
        scales: {
          x: { offset: true, grid: { display: false }, ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 32 } },
          y: {
            beginAtZero: true,
            suggestedMax: 1,
            grid: { color: theme.getPropertyValue("--line") },
            ticks: { ...ticks, callback: (value) => `${Number(Number(value).toFixed(2))}%` },
          },
        },
        plugins: {
          legend: { display: series.length > 1, labels: { ...ticks, boxWidth: 12 } },
          tooltip: {
            callbacks: {
              label: ({ datasetIndex, dataIndex, dataset }) => {
                const point = series[datasetIndex]?.points[dataIndex];
                return point ? `${dataset.label}: ${point.faults} of ${point.calls} calls` : "";
              },
            },
          },
        },
      },
    });
  };

  const select = (chosen: number): void => {
    selected = chosen;
    for (const [index, tab] of tabs.entries()) {
      tab.ariaSelected = String(index === chosen);
      tab.tabIndex = index === chosen ? 0 : -1;
      panels[index]?.toggleAttribute("hidden", index !== chosen);
    }
    draw();
  };

  for (const [index, tab] of tabs.entries()) {
    tab.addEventListener("click", () => select(index));
    tab.addEventListener("keydown", ({ key }) => {
      const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[key];
      if (target === undefined) return;
      select((target + tabs.length) % tabs.length);
      tabs[selected]?.focus();
    });
  }
  dark.addEventListener("change", draw);
  select(0);
}
