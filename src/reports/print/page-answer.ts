// The figures at the head and foot of a panel.
import { type Breakdown, checkedCalls, type EventCounts, type ScanFindings } from "../report.ts";
import { endings, extraTokens, nudgeResult } from "./findings.ts";
import { breakable, each, section, text } from "./page-html.ts";
import { unsaved, worstField } from "./sentences.ts";
import { DETAILS, FATES, figureCell } from "./tables.ts";
import { counted, HEADINGS, MEANINGS, whole } from "./wording.ts";

const figure = (name: string, value: string, meaning: string): string =>
  `<div><dt>${name}</dt><dd>${text(value)}</dd><dd>${text(meaning)}</dd></div>`;

export function answer(breakdown: Breakdown, worstModel: string | undefined): string {
  const { total } = breakdown;
  const share = `${counted(total.faults, "fault")} in ${counted(checkedCalls(total), "checked call")}`;
  const unchecked = total.unchecked > 0 ? `; ${whole(total.unchecked)} more not checked` : "";
  const remarks = Object.entries({
    "Worst model": worstModel,
    "Worst field": worstField(breakdown),
    "Not saved, though a safe repair exists": unsaved(total),
  });
  return `<dl class="answer">${figure(HEADINGS.faultRate, figureCell(total, "checkedFaultRate").text, share + unchecked)}
${each(FATES, (fate) => figure(HEADINGS[fate], whole(total[fate]), MEANINGS[fate]))}</dl>
${each(remarks, ([name, value]) => (value ? `<p class="worst"><b>${name}:</b> ${breakable(value)}</p>` : ""))}`;
}

export function eventFigures(events: EventCounts, scan: ScanFindings | undefined): string {
  const { stalls, loops, extraRequests } = events;
  const ended = endings(scan);
  if (stalls + loops + extraRequests === 0 && !ended) return "";
  const figures = [
    figure("Stalls", whole(stalls), `replies with no answer and no call; ${nudgeResult(events)}`),
    figure("Loops", whole(loops), "the same calls and results a third time in a row"),
    extraRequests > 0 ? figure("Extra requests", whole(extraRequests), `by the proxy; ${extraTokens(events)}`) : "",
  ];
  return section(
    "Apart from the fault rate",
    `<dl class="details">${figures.join("")}</dl>${ended ? `<p class="worst">${text(ended)}.</p>` : ""}`,
  );
}

export function details({ total }: Breakdown): string {
  const figures = each(DETAILS, (name) => figure(HEADINGS[name], whole(total[name]), MEANINGS[name]));
  return section("In more detail", `<dl class="details">${figures}</dl>`);
}
