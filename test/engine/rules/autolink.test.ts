import { each, fieldTable, object, ruleTable, string, strings } from "../tables.ts";

const link = "[f.md](http://f.md)";
const any = object({});

fieldTable("autolink", "path", {
  untouched: each(string, [
    "app/[id]/(shop)/page.tsx",
    "app/[id](id)",
    "[docs](https://example.com)",
    "[f.md](http://g.md)",
    `Read this\n${link}`,
    "![a.png](a.png)",
    `See ${link}`,
    "docs/a.md links to [b.md](b.md)",
    `${link} has the rest`,
  ]),
  fixed: [
    [string, `/x/${link}`, "/x/f.md"],
    [string, `/x/my ${link}`, "/x/my f.md"],
    [string, `My Docs/${link}`, "My Docs/f.md"],
    [string, "[a.io](https://a.io/)/[b.py](http:/b.py).bak", "a.io/b.py.bak"],
    [string, "app/(shop)/[é.md](http://%C3%A9.md)", "app/(shop)/é.md"],
    [string, "[README.md](http://readme.md)", "README.md"],
    [strings, ["a", link], ["a", "f.md"]],
    [strings, JSON.stringify([link]), ["f.md"]],
    [{ ...string, pattern: "\\.md$" }, link, "f.md"],
  ],
});

ruleTable("autolink", {
  untouched: ["content", "file_text", "profile", "xpath", "url", "path_note"].map((name) => [any, { [name]: link }]),
  fixed: ["filePath", "FILE_PATH", "target-dir", "fileNames", "directories", "Folder", "cwd", "workdir", "PDFFile"].map(
    (name) => [any, { a: [{ [name]: link }] }, { a: [{ [name]: "f.md" }] }],
  ),
});
