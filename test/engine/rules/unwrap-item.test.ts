import { each, fieldTable, integer, string, strings } from "../tables.ts";

fieldTable("unwrap-item", "path", {
  untouched: [[{ type: ["string", "array"] }, ["a"]]],
  fixed: [[string, ["a.txt"], "a.txt"]],
  refused: [...each(string, [[], ["a", "b"], [""], [["a"]], [1]]), [strings, [["a"]]]],
});

fieldTable("unwrap-item", "content", {
  fixed: [
    [integer, [3], 3],
    [{ enum: ["a"] }, ["a"], "a"],
  ],
  refused: [[string, ["red"]]],
});
