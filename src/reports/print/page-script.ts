// These run in the browser. The page holds each function's own text, so it can use nothing from outside itself.

/** Shows the panel that the address names, so that a reload or a shared link keeps it. */
export function runPanels(): void {
  const picker = document.querySelector("select");
  const panels = [...document.querySelectorAll("article")];
  if (!picker) return;
  const modelIn = (address: string): string | null => new URLSearchParams(address.slice(1)).get("model");
  const show = (): void => {
    const chosen = [...picker.options].findIndex(({ value }) => modelIn(value) === modelIn(location.hash));
    picker.selectedIndex = Math.max(chosen, 0);
    for (const [index, panel] of panels.entries()) panel.hidden = index !== picker.selectedIndex;
  };
  picker.addEventListener("change", () => {
    location.hash = picker.value;
  });
  addEventListener("hashchange", () => {
    show();
    // The link that was followed is now hidden. Whoever is stepping through the picker stays there.
    if (document.activeElement !== picker) panels[picker.selectedIndex]?.querySelector("h2")?.focus();
    scrollTo(0, 0);
  });
  show();
}

/** A heading sorts all of its table's rows, the hidden ones too. */
export function runTables(): void {
  for (const table of document.querySelectorAll("table")) {
    const body = table.tBodies[0] as HTMLTableSectionElement;
    const headings = [...table.querySelectorAll("th")];
    let limit = body.querySelectorAll("tr:not([hidden])").length;
    const arrange = (rows: HTMLTableRowElement[]): void => {
      for (const [index, row] of rows.entries()) body.appendChild(row).hidden = index >= limit;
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
        return Number(a.className === "weak") - Number(b.className === "weak") || (ascends ? order : -order);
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
