import assert from "node:assert/strict";
import { made, open, pageTest, write } from "./cases";

pageTest("paints growth red, shrinking blue and noise grey", async () => {
  const before = write("old.folded", "m;grew 1000\nm;steady 1500\nm;shrank 2000\nm;gone 300\n");
  const view = await open([
    write("new.folded", "m;grew 2000\nm;steady 1520\nm;shrank 1000\n"),
    "--base",
    before,
  ]);
  const redness = async (across: number) => view.colourAt(2, across).then(([red, , blue]) => red - blue);
  assert.ok((await redness(0.2)) > 50);
  assert.ok(Math.abs(await redness(0.6)) < 15);
  assert.ok((await redness(0.9)) < -50);
  await view.page.click("#older");
  assert.equal(await view.pointAt(2, 0.98), "gone");
  assert.ok((await redness(0.98)) < -50);
});

const LIBRARY = "preg_match|php|builtin";

/** The newer build is in another folder, and has two more lines above `render`. */
function builds(): string[] {
  const render = (root: string, start: number, line: number, op: string) =>
    `Twig\\Environment::render@${root}/page.php:${start + line}|start=${start}|php|op=${op}`;
  const side = (name: string, stacks: [string, number][]) =>
    made({ samples: stacks.map(([stack, weight]) => ({ stack, weight })) }, name);
  write("page.php", "<?php\n\n\nfunction render() {\n  match_all();\n  $sum += 1;\n  other();\n}\n");
  const before = side("old.hotline", [
    [`${render("/old", 2, 1, "CALL")};${LIBRARY}`, 1000],
    [render("/old", 2, 2, "ADD"), 500],
    [`${render("/old", 2, 3, "CALL")};went@/old/page.php:20|php;${LIBRARY}`, 300],
  ]);
  const after = side("new.hotline", [
    [`${render("/new", 4, 1, "CALL")};${LIBRARY}`, 3000],
    [render("/new", 4, 2, "ADD"), 100],
    [`${render("/new", 4, 3, "CALL")};came@/new/page.php:30|php;${LIBRARY}`, 200],
  ]);
  return [after, "--base", before, "--source", "."];
}

pageTest("tells what grew, shrank, came and went, in every tab", async () => {
  const view = await open(builds(), "", { viewport: { width: 1366, height: 650 } });
  const rows = async (cells: number) =>
    (await view.rows()).map((row) => row.slice(0, cells).join(" ").trim());
  assert.deepEqual(await rows(5), [
    "+2,000 +2,000 +200.0% Environment::render /new/page.php:5",
    "−400 −400 −80.0% Environment::render /new/page.php:6",
    "−300 −300 gone went /old/page.php:20",
    "+200 +200 new came /new/page.php:30",
  ]);
  await view.tab("functions");
  assert.deepEqual(await rows(4), [
    "+1,900 +1,900 +146.2% preg_match",
    "−400 +1,500 +83.3% Twig\\Environment::render",
    "−300 gone went",
    "+200 new came",
  ]);
  await view.tab("lines");
  assert.ok((await rows(5)).includes("+2,000 +200.0% Twig\\Environment::render /new/page.php:5"));
  await view.tab("opcodes");
  assert.ok((await rows(4)).includes("−400 −400 −80.0% ADD"));
});

pageTest("tells it in the source too, also of a function that is gone", async () => {
  const view = await open(builds());
  assert.deepEqual((await view.rows("#source .line")).slice(1, 3), [
    ["", "+2,000", "+200.0%", "5", "  match_all();"],
    ["−400", "−400", "−80.0%", "6", "  $sum += 1;"],
  ]);
  assert.match(await view.text("#source .chosen"), /match_all/);
  assert.match(await view.text("#source-facts"), /self 500 → 100 · total 1,800 → 3,300 \(\+83.3%\)/);
  assert.equal(await view.text("#callees"), "preg_match +2,000went −300came +200");
  await view.page.locator("#callees button", { hasText: "went −300" }).click();
  assert.match(await view.text("#source-facts"), /total 300 → 0 \(gone\)/);
  assert.match(await view.text("#source-notice"), /Only the older profile/);
});

pageTest("pairs own lines as diff does, when a line within a function was taken out", async () => {
  const side = (name: string, lines: [number, string, number][]) =>
    made(
      {
        samples: lines.map(([line, callee, weight]) => ({
          stack: `f@/app/a.php:${line}|start=1|php;${callee}|php|builtin`,
          weight,
        })),
      },
      name,
    );
  const before = side("old.hotline", [
    [2, "sort", 900],
    [3, "md5", 300],
    [4, "implode", 100],
  ]);
  const view = await open([side("new.hotline", [[2, "md5", 500]]), "--base", before]);
  assert.deepEqual(
    (await view.rows()).map((row) => row.slice(1).join(" ")),
    [
      "−900 gone f /app/a.php (older):2 sort",
      "+200 +66.7% f /app/a.php:2 md5",
      "−100 gone f /app/a.php (older):4 implode",
    ],
  );
});
