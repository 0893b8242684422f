import { anyOf, each, fieldTable, list, object, string } from "../tables.ts";

const status = { enum: ["in_progress", "done", "3d"] };

fieldTable("enum-spelling", "v", {
  untouched: [
    [anyOf(status, string), "Done"],
    [{ enum: ["a", "A"] }, "A"],
  ],
  fixed: [
    ...["in-progress", "In Progress", "inProgress", "IN_PROGRESS", " in_progress"].map((sent) => [
      status,
      sent,
      "in_progress",
    ]),
    [status, "3D", "3d"],
    [list(status), ["DONE"], ["done"]],
    [anyOf({ const: "left" }, { const: "right" }), "Left", "left"],
    [{ enum: ["a", null] }, "null", null],
    [anyOf(...["a", "b"].map((kind) => object({ kind: { const: kind } }))), { kind: "B" }, { kind: "b" }],
  ],
  refused: [
    ...each(status, ["progress", "don", "done."]),
    ...each({ enum: ["created", "12", "15", "c", "1M", "+1"] }, ["-created", "1-2", "1.5", "c++", "1m", "-1"]),
    [{ enum: ["Mb", "MB"] }, "mb"],
  ],
});
