// speedscope itself reads each format that `hotline export` writes.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { hotline, launchBrowser, scratch, sourcePath } from "./support";

const stacks = "main;run;ns::mix(int, char) 60\nmain;run 25\nmain;café au lait 15\n";

test("speedscope shows the same totals for every export", async () => {
  const folder = scratch();
  const input = join(folder, "input.txt");
  writeFileSync(input, stacks);
  const browser = await launchBrowser();
  try {
    for (const format of ["folded", "pprof", "callgrind", "speedscope"]) {
      const exported = join(folder, `export-${format}`);
      hotline(["export", input, "--format", format, "-o", exported]);
      const page = await browser.newPage();
      await page.goto(pathToFileURL(sourcePath("web/node_modules/speedscope/dist/release/index.html")).href);
      await page.setInputFiles("input[type=file]", exported);
      await page.getByText("Sandwich").click();
      await page.locator("tr", { hasText: "main" }).waitFor();
      const rows = (await page.locator("tr").allInnerTexts()).map((row) => row.replace(/\s+/g, " ").trim());
      for (const row of [
        "100 (100%) 0 (<0.01%) main",
        "85 (85%) 25 (25%) run",
        "60 (60%) 60 (60%) ns::mix(int, char)",
        "15 (15%) 15 (15%) café au lait",
      ]) {
        assert.ok(rows.includes(row), `${format} lacks "${row}" among:\n${rows.join("\n")}`);
      }
    }
  } finally {
    await browser.close();
  }
});
