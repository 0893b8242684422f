import { printable } from "../../util/terminal.ts";
import { DAY, dayOf } from "../filters.ts";
import { type Breakdown, checkedCalls, FEWEST_TO_RANK, type Row } from "../report.ts";
import { breakable, each, section, text } from "./page-html.ts";

export interface Line {
  label: string;
  /** One for each day with checked calls. */
  points: [day: string, faults: number, checkedCalls: number][];
}

/** More lines than this cannot be told apart at a glance. */
export const FIRST_LINES = 5;
/** Far apart, so that the first few lines are easy to tell from each other. */
const HUES = [15, 215, 145, 285, 48, 335, 185, 90, 250, 32, 310, 168];
/** Past this, as when a clock was once wrong, each run of days without calls takes one step of the axis. */
const MAX_AXIS_DAYS = 1000;

/** The days that every chart of the page has along its foot. */
export function axisOf(rows: readonly Row[]): string[] {
  const times = rows.map(({ name }) => Date.parse(name));
  const isLong = (times.at(-1) ?? 0) - (times[0] ?? 0) > MAX_AXIS_DAYS * DAY;
  return times.flatMap((time, index) => {
    const length = ((times[index + 1] ?? time + DAY) - time) / DAY;
    return Array.from({ length: isLong ? Math.min(length, 2) : length }, (_, day) => dayOf(time + day * DAY));
  });
}

function lineOf(name: string, days: readonly Row[], faultsOn: (day: Row) => number): Line {
  const checked = days.filter((day) => checkedCalls(day) > 0);
  return { label: printable(name), points: checked.map((day) => [day.name, faultsOn(day), checkedCalls(day)]) };
}

export function rateLines(rows: readonly { name: string; days: Row[] }[]): Line[] {
  return rows
    .map(({ name, days }) => lineOf(name, days, ({ faults }) => faults))
    .filter(({ points }) => points.length > 0);
}

/** The kinds that have `risen` come first, so that they are among those drawn. */
export function kindLines({ kinds, days }: Breakdown, risen: readonly string[]): Line[] {
  return kinds
    .toSorted((a, b) => Number(risen.includes(b.name)) - Number(risen.includes(a.name)))
    .map(({ name, faultsByDay }) => lineOf(name, days, (day) => faultsByDay[day.name] ?? 0));
}

/** The legend says which lines to draw. `plural` says what they are, as in "models". */
export function chartSection(title: string, plural: string, lines: readonly Line[], all: boolean): string {
  if (lines.length === 0) return "";
  // One fault in one call would flatten the other lines.
  const isSolid = ({ points }: Line): boolean => points.reduce((sum, [, , calls]) => sum + calls, 0) >= FEWEST_TO_RANK;
  const first = (lines.some(isSolid) ? lines.filter(isSolid) : lines).slice(0, FIRST_LINES);
  const key = (line: Line, index: number): string =>
    `<label style="--hue:${HUES[index % HUES.length]}"><input type="checkbox" autocomplete="off" value="${index}"${all || first.includes(line) ? " checked" : ""}><span>${breakable(line.label)}</span></label>`;
  const data = JSON.stringify(lines).replaceAll("<", "\\u003c");
  return section(
    title,
    `<div class="chart"><canvas role="img" aria-label="${text(title)}"></canvas></div><script type="application/json">${data}</script>
<p class="readout" aria-live="polite">Point at a dot, or tap it, for its figures. A line breaks where there were no checked calls.</p>
<div class="legend"><p class="left-out" data-plural="${plural}"></p>${each(lines, key)}</div>`,
  );
}
