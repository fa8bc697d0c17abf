// The Firefox Profiler's own loader reads its export, and a browser draws the SVG.

import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { hotline, launchBrowser, run, scratch, sourcePath } from "./support";

const hostile = "</text><script>alert(1)</script>";
const stacks = `main;run;mix 60\nmain;run 25\nmain;${hostile} 15\n`;
const profilerCli = sourcePath("web/node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js");

function exported(name: string): string {
  const folder = scratch();
  writeFileSync(join(folder, "input.txt"), stacks);
  hotline(["export", "input.txt", "-o", name], folder);
  return join(folder, name);
}

const lacksProfiler = parseInt(process.versions.node) < 20 || !existsSync(profilerCli);

test(
  "the Firefox Profiler has the same totals",
  { skip: lacksProfiler && "needs profiler-cli and Node 20" },
  () => {
    process.env.PROFILER_CLI_SESSION_DIR = scratch();
    const profiler = (...args: string[]) => run([process.execPath, profilerCli, ...args]);
    profiler("load", exported("profile.json.gz"));
    try {
      profiler("thread", "select", "t-0");
      const { functions } = JSON.parse(profiler("thread", "functions", "--json")) as {
        functions: { name: string; selfSamples: number; totalSamples: number }[];
      };
      assert.deepEqual(
        functions.map((each) => `${each.name} ${each.selfSamples} ${each.totalSamples}`),
        ["mix 60 60", "run 25 85", `${hostile} 15 15`, "main 0 100"],
      );
    } finally {
      profiler("stop");
    }
  },
);

test("a browser draws the SVG, in which a name stays text", async () => {
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    await page.goto(pathToFileURL(exported("flames.svg")).href);
    assert.equal(await page.locator("script, parsererror").count(), 0);
    const box = page.locator("g", { hasText: `${hostile} (15 samples` }).locator("rect");
    assert.equal((await box.boundingBox())?.width, 0.15 * 1180 - 1);
  } finally {
    await browser.close();
  }
});
