import type { Chart as ChartClass } from "chart.js";
import type { Line } from "./page-chart.ts";

/** Runs in the browser. The page holds this function's own text, so it can use nothing from outside itself. */
export function runCharts(Chart: typeof ChartClass, days: string[]): void {
  const root = document.documentElement;
  const draw = (canvas: HTMLCanvasElement): void => {
    const card = canvas.closest("section") as HTMLElement;
    const part = (selector: string): HTMLElement => card.querySelector(selector) as HTMLElement;
    const lines: Line[] = JSON.parse(part("script").textContent);
    const boxes = [...card.querySelectorAll("input")];
    const ticked = boxes.filter(({ checked }) => checked);
    const leftOut = part(".left-out");
    const showing = `Showing ${ticked.length} of ${boxes.length} ${leftOut.dataset.plural}. Tick others to add them.`;
    leftOut.textContent = ticked.length < boxes.length ? showing : "";
    const datasets = ticked.map((box) => {
      const { label, points } = lines[Number(box.value)] as Line;
      const counts = new Map(points.map(([day, faults, calls]) => [day, { faults, calls }]));
      const data = days
        .map((day) => counts.get(day))
        .map((count) => (count ? (100 * count.faults) / count.calls : null));
      const colour = getComputedStyle(box).accentColor;
      const pointRadius = canvas.parentElement && canvas.parentElement.clientWidth < 10 * days.length ? 1.5 : 2.5;
      return { label, data, counts, borderColor: colour, backgroundColor: colour, borderWidth: 2, pointRadius };
    });
    // No script runs once the paper's width is known, so the chart is drawn at a fixed size and scaled to fit.
    const isPrinting = root.className === "printing";
    if (isPrinting) Object.assign(canvas, { width: 680, height: 200 });
    const ticks = { color: getComputedStyle(part(".readout")).color };
    new Chart(canvas, {
      type: "line",
      data: { labels: days, datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        ...(isPrinting && { responsive: false, devicePixelRatio: 3 }),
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
          const [line, day = ""] = point ? [datasets[point.datasetIndex], days[point.index]] : [];
          const count = line?.counts.get(day);
          if (!count) return;
          const [faults, calls] = [count.faults, count.calls].map((figure) => figure.toLocaleString("en"));
          const rate = ((100 * count.faults) / count.calls).toFixed(1);
          part(".readout").textContent = `${day}, ${line?.label}: ${rate}% (${faults} of ${calls} checked)`;
        },
      },
    });
  };
  const drawAll = (): void => {
    for (const chart of Object.values(Chart.instances)) chart.destroy();
    for (const canvas of document.querySelectorAll<HTMLCanvasElement>("article:not([hidden]) canvas")) draw(canvas);
  };
  addEventListener("beforeprint", () => root.classList.add("printing"));
  addEventListener("afterprint", () => root.classList.remove("printing"));
  for (const event of ["hashchange", "change", "beforeprint", "afterprint"]) addEventListener(event, drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  drawAll();
}
