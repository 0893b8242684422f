export function printTable(heading, rows) {
  const lines = [heading, heading.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`${lines.join("\n")}\n`);
}

/** A table's cell for an upper limit. */
export function against(value, target, unit = "") {
  return target === undefined ? "" : `${`${target} ${unit}`.trim()}: ${value <= target ? "met" : "**missed**"}`;
}
