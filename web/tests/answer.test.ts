// The first sight: the own line, the activities, libraries and waiting.

import assert from "node:assert/strict";
import { folder, made, open, pageTest } from "./cases";
import { shop } from "./shop";
import { hotline } from "./support";

interface ReportRow {
  name: string;
  self: number;
}

function sharesInReport(key: string): string[] {
  const { rows } = JSON.parse(hotline(["report", "made.hotline", "--by", key, "--json"], folder));
  const busy = (rows as ReportRow[]).filter(({ name }) => !name.includes("idle"));
  const total = busy.reduce((sum, { self }) => sum + self, 0);
  return busy.map(({ name, self }) => `${name} ${((100 * self) / total).toFixed(1)}%`);
}

pageTest("opens on the costliest own line, with the report's figures", async () => {
  const view = await open(shop());
  assert.match(await view.text("#source .chosen"), /40.0%28.*step\(28\)/);
  assert.ok(await view.page.locator("#source .chosen").isVisible());
  assert.ok((await view.written("flame")).includes("shop.Orders.serve"));
  assert.equal(await view.text("#keys [aria-pressed=true]"), "own lines");
  const rows = await view.rows();
  assert.deepEqual(
    rows.map((row) => `${row[1]} ${row[0]}`),
    sharesInReport("own"),
  );
  assert.match(rows[1].slice(2).join(" "), /^shop\/Orders.java:28 .*String.format$/);
  assert.match(await view.text("#about-own"), /own code/i);
});

pageTest("shows the activities' shares, and filters by them", async () => {
  const view = await open(shop());
  const shares = "application 55.0%\nJIT compiler 42.0%\ngarbage collection 3.0%";
  assert.equal(await view.text("#activities button"), shares);
  await view.page.click("#activities button:has-text('garbage')");
  assert.equal(await view.text("#status"), "30 samples");
  assert.equal(await view.text("#source-name"), "mark");
  assert.deepEqual((await view.written("timeline")).slice(0, 2), ["GC (3)", "100.0%"]);
  assert.equal(await view.text("#activities button"), shares);
  await view.page.click("#activities button:has-text('garbage')");
  assert.equal(await view.text("#status"), "1,000 samples");
});

pageTest("sets own code off, and folds libraries away", async () => {
  const view = await open(shop());
  const strength = async (row: number) => {
    const colour = await view.colourAt(row, 0.2);
    return Math.max(...colour) - Math.min(...colour);
  };
  let row = 1;
  while ((await view.pointAt(row, 0.2)) !== "shop.Orders.serve") assert.ok(row++ < 20);
  assert.ok((await strength(row)) > 2 * Math.max(await strength(row - 1), await strength(row + 1)));
  assert.match(await view.text("#legend"), /Java 55.0%.*native 45.0%.*not own 88.0%/);
  await view.page.click("#fold");
  const names = [await view.pointAt(1, 0.2), await view.pointAt(1, 0.7), await view.pointAt(1, 0.95)];
  assert.deepEqual(names, ["shop.Orders.serve", "[JIT compiler]", "[libraries]"]);
  assert.equal(await view.pointAt(2, 0.2), "java.lang.String.format");
  assert.match(await view.text("#tooltip"), /38.0%/);
  assert.equal(await view.pointAt(3, 0.2), "");
});

pageTest("gives waiting a key, a column, a tab and its share", async () => {
  const view = await open(shop(true));
  assert.match(await view.text("#status"), /^2,000 samples, 2.00 s, 50.0% waiting/);
  assert.match(await view.text("#legend"), /waiting 50.0%/);
  assert.match(await view.text("#source .chosen"), /step\(31\)/);
  const line = (await view.rows()).find((row) => row.includes("shop/Orders.java:30"))!;
  assert.deepEqual(line.slice(0, 2), ["15.0%", "66.7%"]);
  const colours = await view.page
    .locator("#legend .swatch")
    .evaluateAll((all) => all.map((each) => getComputedStyle(each).backgroundColor));
  assert.equal(new Set(colours).size, colours.length);

  await view.press("w");
  assert.match(await view.text("#status"), /^1,000 samples, 1.00 s, 100.0% waiting/);
  await view.press("w");
  await view.tab("waits");
  assert.deepEqual(
    (await view.rows()).map(([share, name]) => `${name} ${share}`),
    sharesInReport("wait"),
  );
  await view.clickRow("lock");
  assert.match(await view.text("#source .chosen"), /100.0%30.*step\(30\)/);
});

pageTest("sets idle threads aside until they are asked for", async () => {
  const view = await open(shop(true));
  assert.ok((await view.written("timeline")).includes("4 threads"));
  for (const [choice, status] of [
    ["idle", /^2,000 samples.*100.0% waiting/],
    ["all", /^4,000 samples/],
  ] as const) {
    await view.page.locator("#activities button", { hasText: new RegExp(`^${choice}`) }).click();
    assert.match(await view.text("#status"), status);
  }
  assert.ok((await view.written("timeline")).includes("6 threads"));
});

pageTest("without own code opens on the hottest function, and says why", async () => {
  const stacks = ["A.a", "B.b"].map((name) => `java.util.${name}@Util.java:1|java|module=java.util`);
  const view = await open([made({ samples: stacks.map((stack, i) => ({ stack, weight: i + 1 })) })]);
  assert.equal(await view.text("#source-name"), "java.util.B.b");
  assert.equal(await view.text("#keys [aria-pressed=true]"), "functions");
  assert.match(await view.text("#about-own"), /no own code|--own/i);
});
