// These functions run in the browser. The page holds each one's own text, so it can use nothing from outside itself.
import type { Chart as ChartClass } from "chart.js";

export interface Line {
  label: string;
  /** One for each day with checked calls. */
  points: [day: string, faults: number, checkedCalls: number][];
  /** Its rate has risen, so it is drawn from the start. */
  hasRisen: boolean;
}

/** Shows the panel that the address names, so that a reload or a shared link keeps it. */
export function runPanels(): void {
  const picker = document.querySelector("select");
  const panels = [...document.querySelectorAll("article")];
  if (!picker) return;
  const modelIn = (address: string): string | null => new URLSearchParams(address.slice(1)).get("model");
  const lastFocused = new Map<HTMLElement, HTMLElement>();
  for (const panel of panels)
    panel.addEventListener("focusin", ({ target }) => lastFocused.set(panel, target as HTMLElement));
  const show = (): HTMLElement => {
    picker.selectedIndex = [...picker.options].findIndex(({ value }) => modelIn(value) === modelIn(location.hash));
    // The last panel is for an address that names no model of this report.
    const shown = panels.at(picker.selectedIndex) as HTMLElement;
    for (const panel of panels) panel.hidden = panel !== shown;
    history.replaceState("visited", "");
    return shown;
  };
  picker.addEventListener("change", () => {
    location.hash = picker.value;
  });
  // After Back, the browser restores the scroll position once this has shown the panel.
  addEventListener("popstate", () => {
    const isReturn = history.state !== null;
    const panel = show();
    const target = (isReturn ? lastFocused.get(panel) : undefined) ?? panel.querySelector("h2");
    // Whoever is stepping through the picker stays there.
    if (document.activeElement !== picker) target?.focus({ preventScroll: true });
    if (!isReturn) scrollTo(0, 0);
  });
  show();
}

/** A heading sorts all of its table's rows, the hidden ones too. */
export function runTables(): void {
  for (const table of document.querySelectorAll("table")) {
    const body = table.tBodies[0] as HTMLTableSectionElement;
    const headings = [...table.querySelectorAll("th")];
    let limit = body.querySelectorAll("tr:not(.extra)").length;
    const arrange = (rows: HTMLTableRowElement[]): void => {
      for (const [index, row] of rows.entries()) body.appendChild(row).classList.toggle("extra", index >= limit);
    };
    const sortBy = (heading: HTMLTableCellElement): void => {
      const isName = heading.className === "name";
      const ascends = heading.ariaSort ? heading.ariaSort === "descending" : isName;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = ascends ? "ascending" : "descending";
      const compare = (...rows: HTMLTableRowElement[]): number => {
        const [a, b] = rows.map((row) => row.cells[heading.cellIndex]) as [HTMLTableCellElement, HTMLTableCellElement];
        const order = isName
          ? a.textContent.localeCompare(b.textContent, undefined, { numeric: true })
          : Number(a.dataset.value) - Number(b.dataset.value);
        // A rate of a few calls comes last either way.
        return Number(a.className === "rough") - Number(b.className === "rough") || (ascends ? order : -order);
      };
      arrange([...body.rows].sort(compare));
    };
    for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
    const more = table.nextElementSibling;
    more?.querySelector("button")?.addEventListener("click", () => {
      const firstHidden = body.rows[limit] as HTMLTableRowElement;
      limit = body.rows.length;
      arrange([...body.rows]);
      firstHidden.tabIndex = -1;
      firstHidden.focus();
      more.remove();
    });
  }
}

export function runCharts(Chart: typeof ChartClass, days: string[]): void {
  const root = document.documentElement;
  const draw = (canvas: HTMLCanvasElement): void => {
    const card = canvas.closest("section") as HTMLElement;
    const part = (selector: string): HTMLElement => card.querySelector(selector) as HTMLElement;
    const lines: Line[] = JSON.parse(part("script").textContent);
    const ticked = [...card.querySelectorAll<HTMLInputElement>(".legend :checked")];
    const showing = `Showing ${ticked.length} of ${lines.length} ${part(".left-out").dataset.plural}.`;
    part(".left-out").textContent = ticked.length < lines.length ? showing : "";
    const datasets = ticked.map((box) => {
      const { label, points } = lines[Number(box.value)] as Line;
      const byDay = new Map(points.map((point) => [point[0], point]));
      const counts = days.map((day) => byDay.get(day));
      const data = counts.map((point) => (point ? (100 * point[1]) / point[2] : null));
      const colour = getComputedStyle(box).accentColor;
      const pointRadius = card.clientWidth < 10 * days.length ? 1.5 : 2.5;
      return { label, data, counts, borderColor: colour, backgroundColor: colour, borderWidth: 2, pointRadius };
    });
    const slider = Object.assign(part("[type=range]") as HTMLInputElement, { max: String(days.length - 1) });
    const showDay = (index: number): void => {
      const figures = datasets.map(({ label, data, counts }) => {
        const [faults, calls] = (counts[index]?.slice(1) ?? []).map((count) => count.toLocaleString("en"));
        return `${label}: ${calls ? `${data[index]?.toFixed(1)}% (${faults} of ${calls} checked)` : "no checked calls"}`;
      });
      Object.assign(slider, { value: index, ariaValueText: days[index] });
      part("output").textContent = [days[index], ...figures].join("\n");
    };
    slider.oninput = slider.onfocus = () => showDay(slider.valueAsNumber);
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
        interaction: { mode: "index", intersect: false },
        scales: {
          x: { offset: true, grid: { display: false }, ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 32 } },
          y: {
            beginAtZero: true,
            suggestedMax: 1,
            grid: { color: getComputedStyle(card).borderTopColor },
            ticks: { ...ticks, callback: (value) => `${Number(Number(value).toFixed(2))}%` },
          },
        },
        // Text on the canvas cannot wrap, so the page itself holds the legend and a day's figures.
        plugins: { legend: { display: false }, tooltip: { enabled: false } },
        onHover: (_event, [point]) => point && showDay(point.index),
      },
    });
  };
  const drawAll = (): void => {
    for (const chart of Object.values(Chart.instances)) chart.destroy();
    for (const canvas of document.querySelectorAll<HTMLCanvasElement>("article:not([hidden]) canvas")) draw(canvas);
  };
  addEventListener("beforeprint", () => root.classList.add("printing"));
  addEventListener("afterprint", () => root.classList.remove("printing"));
  for (const event of ["hashchange", "beforeprint", "afterprint"]) addEventListener(event, drawAll);
  for (const legend of document.querySelectorAll(".legend")) legend.addEventListener("change", drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  drawAll();
}
