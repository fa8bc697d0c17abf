import assert from "node:assert/strict";
import { Made, made, open, pageTest } from "./cases";

const line = (number: number) => `shop.Orders.render@Orders.java:${number}|java|module=shop`;

/** So many samples of a megabyte each. */
function megabytes(
  count: number,
  stack: string,
  klass = "",
  measure: "alloc" | "live" = "alloc",
): Made["samples"] {
  return Array.from({ length: count }, () => ({ stack, weight: 1e6, at: 0.5, measure, class: klass }));
}

pageTest("opens on what allocates, lists classes, and switches between the measures", async () => {
  const samples = [
    ...megabytes(60, line(50), "byte[]"),
    ...megabytes(15, line(50), "shop.Row"),
    ...megabytes(25, line(51), "shop.Row"),
    ...megabytes(2, line(52), "", "live"),
    { stack: line(53), weight: 40, at: 0.5 },
  ];
  const view = await open([made({ samples, seconds: 1 })]);
  const rows = async () =>
    (await view.rows()).map((row) => row.filter((cell) => !/render/.test(cell)).join(" "));
  assert.equal(await view.text("#facts"), "100 MB allocated in 1.00 s");
  assert.deepEqual(await rows(), [
    "75.0% 75.0 MB shop/Orders.java:50 byte[]",
    "25.0% 25.0 MB shop/Orders.java:51 shop.Row",
  ]);
  await view.tab("classes");
  assert.deepEqual(await rows(), ["60.0% 60.0 MB byte[]", "40.0% 40.0 MB shop.Row"]);
  await view.clickRow("shop.Row");
  assert.equal(await view.text("#status"), "40.0 MB");
  assert.equal((await rows())[0], "62.5% 25.0 MB shop/Orders.java:51 shop.Row");

  await view.press("e");
  assert.equal(await view.text("#facts"), "2.00 MB live at the end");
  assert.deepEqual(await rows(), ["100.0% 2.00 MB shop/Orders.java:52"]);
  await view.page.locator("#measures button", { hasText: "CPU time" }).click();
  assert.equal(await view.text("#status"), "40 samples");
  assert.deepEqual(await rows(), ["100.0% shop/Orders.java:53"]);
  await view.back();
  assert.equal(await view.text("#status"), "2.00 MB");
});

pageTest("compares bytes by the noise of their samples", async () => {
  const side = (name: string, steady: number, growing: number) =>
    made({ samples: [...megabytes(steady, line(50)), ...megabytes(growing, line(51))] }, name);
  const view = await open([
    side("new.hotline", 120, 200),
    "--base",
    side("old.hotline", 100, 100),
    "--event",
    "alloc",
  ]);
  assert.deepEqual(
    (await view.rows()).map((row) => row[0]),
    ["+100 MB", "≈ +20.0 MB"],
  );
  assert.equal(await view.text("#status"), "200 MB → 320 MB (+60.0%)");
});
