import assert from "node:assert/strict";
import { open, pageTest, write } from "./cases";
import { shop } from "./shop";
import { ViewPage } from "./view_page";

async function search(view: ViewPage, text: string): Promise<string> {
  await view.page.fill("#search", text);
  return view.text("#status mark");
}

pageTest("gives the true share of a bracketed name, a file, a line and a padded name", async () => {
  const view = await open(shop());
  for (const [text, share] of Object.entries({
    "[garbage collection]": "3.0%",
    "[no such thing]": "0.0%",
    "HashMap.java": "38.0%",
    "Orders.java:30": "10.0%",
    "String.format ": "38.0%",
    "^mark$|VTABLE": "45.0%",
    "serve(": "0.0%",
  })) {
    assert.equal(await search(view, text), `${share} match`, text);
  }
});

pageTest("answers a pattern that would backtrack for ever, or refuses it", async () => {
  const stacks = `${"com.sun.tools.javac.comp.Attr.".repeat(9)}visit 3\njava.util.HashMap.get 1\n`;
  const view = await open([write("a.folded", stacks)], `search=${encodeURIComponent("(\\w+\\.?)+HashMap")}`);
  assert.equal(await view.text("#status mark"), "25.0% match");
  assert.match(await search(view, "(a+)+\\1x"), /no back references/);
  assert.match(await search(view, `${"(".repeat(5000)}a${")".repeat(5000)}`), /too costly|0.0% match/);
  assert.match(await search(view, "((a{999}){999}){999}"), /too costly/);
});

pageTest("marks the way to matches too narrow to draw, and steps through them", async () => {
  const deep = Array.from({ length: 40 }, (_, i) => `d${i}`).join(";");
  const stacks = `main;plain 60000\nmain;a 20000\nmain;a;${deep};HashMap.get 3\nmain;b 20000\nmain;b;HashMap.put 2\n`;
  const view = await open([write("a.folded", stacks)]);
  await search(view, "HashMap");
  const redness = async (row: number, across: number) => view.colourAt(row, across).then(([r, g]) => r - g);
  assert.ok((await redness(2, 0.3)) < 5);
  assert.ok((await redness(2, 0.7)) > 10 && (await redness(2, 0.9)) > 10);
  const area = await view.area("#flame-canvas");
  const row = await Promise.all(
    [-1, 0, 1].map((x) => view.pixel("#flame-canvas", area.width * 0.6 + x, 3 * 19 + 5)),
  );
  assert.ok(
    row.some(([red, green]) => red - green > 30),
    `${row}`,
  );

  for (const [key, step, name] of [
    ["Enter", "1 of 2", "HashMap.get"],
    ["Enter", "2 of 2", "HashMap.put"],
    ["Shift+Enter", "1 of 2", "HashMap.get"],
  ]) {
    await view.press(key);
    assert.deepEqual([await view.text("#step"), await view.text("#source-name")], [step, name]);
    assert.ok((await view.written("flame")).includes(name));
  }
});
