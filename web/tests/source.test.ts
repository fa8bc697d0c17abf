import assert from "node:assert/strict";
import { join } from "node:path";
import { folder, made, open, pageTest, write } from "./cases";

const weighed = (stacks: Record<string, number>) =>
  made({ samples: Object.entries(stacks).map(([stack, weight]) => ({ stack, weight })) });

pageTest("a caller's link leads to the calling line, not to its hottest", async () => {
  const view = await open([
    weighed({ "main@/app/a.c:3": 40, "main@/app/a.c:5;f@/app/a.c:9": 5, "main@/app/a.c:7;f@/app/a.c:9": 20 }),
  ]);
  await view.clickRow("a.c:9");
  await view.page.click("#callers button");
  assert.equal(await view.text("#source-place"), "/app/a.c:7");
  assert.deepEqual(await view.rows("#source .chosen"), [["", "30.8%", "7", ""]]);
});

pageTest("a line in an included file opens that file", async () => {
  write("app/a.c", 'int main() {\n  own();\n#include "cases.h"\n}\n');
  write("app/cases.h", "\nincluded();\n");
  const view = await open([
    weighed({ "main@app/a.c:2|start=1": 9, "main@app/cases.h:2|start=1|home=app/a.c": 5 }),
    "--source",
    ".",
  ]);
  for (const tab of ["own lines", "lines"]) {
    await view.tab(tab);
    await view.clickRow("cases.h:2");
    assert.match(await view.text("#source .chosen"), /^35.7%2included\(\);$/);
    assert.match(await view.text("#rows-body .chosen"), /^[^\n]*cases.h:2$/);
    await view.page.locator("#source .line", { hasText: "own()" }).click();
    assert.match(await view.text("#source-place"), /app\/a.c:2$/);
  }
});

pageTest("copies the marked line's whole path, and tells files of one name apart", async () => {
  const [first, second] = ["Cart", "Stock"].map((part) => `/srv/shop/${part}/Model/Item.php`);
  write("shop/Cart/Model/Item.php", "<?php\nfunction load() {\n  query();\n}\n");
  const file = weighed({ [`load@${first}:3|start=2|php`]: 9, [`save@${second}:7|start=6|php`]: 5 });
  const view = await open([file, "--source", "shop"], "", { permissions: ["clipboard-read"] });
  assert.equal(await view.text("#rows-body .place"), "Cart/Model/Item.php:3\nStock/Model/Item.php:7");
  const copied = () => view.page.evaluate(() => navigator.clipboard.readText());
  await view.page.click("#copy");
  assert.equal(await copied(), join(folder, "shop/Cart/Model/Item.php:3"));
  await view.clickRow("load");
  await view.clickRow("save");
  await view.press("c");
  assert.match(await copied(), /^\/.*\/Model\/Item.php:7$/);

  const discreet = await open([file, "--no-source"]);
  assert.equal(await discreet.text("#source-place"), "Cart/Model/Item.php:3");
});

pageTest("says why a function has no source, and what to do", async () => {
  write("short.c", "int x;\n");
  const file = weighed({
    "lost@/app/lost.c:3": 9,
    "moved@short.c:30": 8,
    "stripped|module=/usr/lib/libz.so": 7,
    "schedule|kernel": 6,
    "strlen|php|builtin": 5,
    "vtable chunks|java|stub": 4,
    "homeless@/app/b.c:3|home=": 3,
  });
  const expect = async (args: string[], notices: Record<string, RegExp>) => {
    const view = await open([file, ...args], "by=function");
    for (const [name, notice] of Object.entries(notices)) {
      await view.clickRow(name);
      assert.match(await view.text("#source-notice"), notice, name);
    }
  };
  await expect(["--source", "."], {
    lost: /not found.*--source DIR/,
    moved: /too short/,
    stripped: /^libz.so has no lines.*-g.*debug package/,
    schedule: /kernel/,
    strlen: /built into the VM/,
    vtable: /VM generated/,
    homeless: /^Its file was not found/,
  });
  await expect([], { lost: /not known to be your own recording.*--source DIR/ });
  await expect(["--no-source"], { lost: /written with --no-source/, stripped: /no lines/ });
});
