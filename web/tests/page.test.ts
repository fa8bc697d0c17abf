// The page's own behaviour, on profiles whose every figure is known.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { folder, made, open, pageTest, write } from "./cases";
import { hotline, run } from "./support";

const STACKS = `main;parse;hash 500
main;run;run;run;hash 300
main;run 150
[truncated: stack copy full];hash 50
`;

pageTest("zooms, searches, inverts, and keeps all that in the URL", async () => {
  const view = await open([write("a.folded", STACKS)]);
  assert.match(await view.text("#caveats"), /incomplete stacks in 50 samples \(5.0%\): stack copy full/);
  await view.clickBox("run");
  assert.equal(await view.pointAt(3, 0.05), "hash");
  assert.equal(await view.pointAt(2, 0.05), "run");
  assert.match(await view.text("#tooltip"), /recursion folded45.0% \(450 samples\), self 15.0%/);
  await view.page.fill("#search", "^(run|pars)");
  assert.match(await view.text("#status"), /95.0% match/);
  assert.deepEqual(await view.names(), ["run", "parse"]);

  await view.page.reload();
  await view.drawn();
  assert.equal(await view.pointAt(2, 0.05), "run");
  assert.equal(await view.page.inputValue("#search"), "^(run|pars)");
  await view.page.click("#invert");
  assert.deepEqual([await view.pointAt(1, 0.6), await view.pointAt(1, 0.7)], ["hash", "run"]);
  await view.back();
  assert.equal(await view.pointAt(1, 0.6), "main");
});

pageTest("sorts its table, which agrees with the report", async () => {
  const view = await open([write("a.folded", STACKS)], "by=function");
  const report = JSON.parse(hotline(["report", "a.folded", "--by", "function", "--json"], folder));
  const share = (weight: number) => (weight === 0 ? "" : `${(weight / 10).toFixed(1)}%`);
  assert.deepEqual(
    (await view.rows()).map((row) => row.slice(0, 3)),
    report.rows.map((row: { self: number; total: number; name: string }) => [
      share(row.self),
      share(row.total),
      row.name,
    ]),
  );
  await view.page.click("th.total button");
  assert.equal((await view.names())[0], "main");
  await view.page.click("th.total button");
  assert.equal((await view.names())[0], "[truncated: stack copy full]");
  await view.page.locator("#rows-body tr", { hasText: "hash" }).click();
  assert.equal(await view.text("#source .chosen"), "85.0%85.0%[no line]");
  assert.equal(await view.text("#callers"), "parse 50.0%run 30.0%[truncated: stack copy full] 5.0%");
});

pageTest("works by keyboard, in light and dark", async () => {
  const view = await open([write("a.folded", STACKS)]);
  await view.press("g ArrowDown ArrowDown ArrowRight Enter");
  assert.equal(await view.text("#source-name"), "run");
  await view.press("Escape r ArrowDown ArrowDown");
  assert.equal(await view.text("#source-name"), "main");
  assert.equal(await view.text("#callees"), "parse 50.0%run 45.0%");
  await view.press("/ p a r");
  assert.deepEqual(await view.names(), ["parse"]);
  const [light] = await view.colourAt(0, 0.5);
  await view.press("Escape t");
  const [dark] = await view.colourAt(0, 0.5);
  assert.ok(light > 200 && dark < 80, `${light} and ${dark}`);
});

pageTest("keeps hostile names, paths and source as text", async () => {
  const bad = `</script><img src=x onerror=alert(1)>"'<!--\x1b[31m`;
  const shown = bad.replace("\x1b", "\\x1b");
  // The folder is "<", so that the file's path holds all of it.
  mkdirSync(join(folder, "<"));
  const source = write(`${bad}.c`, `int main() { for (volatile int i = 0; i < 1e8; ++i); } // ${bad}\n`);
  const program = `./${bad.slice(9, 24)}`;
  run(["gcc", "-g", "-o", program, source], folder);
  hotline(["record", "--", program], folder);
  const recorded = await open([], "zoom=9.x&fn=99999&sort=toString&by=x&search=(");
  await recorded.page.keyboard.press("Escape");
  for (const place of ["#source .code", "#source-place", "#rows-body .place"]) {
    assert.ok((await recorded.text(place)).includes(shown), place);
  }
  assert.equal(await recorded.page.title(), "<img src=x oner · Hotline");

  const view = await open([write("bad.folded", `${bad};${bad}x 5\n`)]);
  await view.clickBox(`${shown}x`);
  assert.equal(await view.text("#source-name"), `${shown}x`);
  assert.deepEqual(await view.names(), [`${shown}x`, shown]);
  assert.equal(await view.page.locator("img").count(), 0);
});

pageTest("draws stacks 65,000 deep", async () => {
  const irregular = Array.from({ length: 65000 }, (_, depth) => `f${depth}`).join(";");
  const view = await open([write("deep.folded", `${"map;fun;".repeat(32500)}leaf 3\n${irregular} 1\n`)]);
  assert.equal(await view.pointAt(3, 0.1), "leaf");
  await view.page.click("#invert");
  assert.equal(await view.pointAt(2, 0.9), "f64998");
});

pageTest("inverts the part that is zoomed to, in boxes that can be read", async () => {
  const leaves = Array.from({ length: 300 }, (_, i) => `main;work;step;leaf${i} ${400 - i}\n`).join("");
  const view = await open([write("wide.folded", `${leaves}main;elsewhere 50000\n`)]);
  await view.clickBox("work");
  await view.press("i");
  const first = await view.written("flame");
  assert.equal(first[0], "all in work");
  assert.deepEqual(first.slice(1, 4), ["leaf0", "leaf1", "leaf2"]);
  assert.ok(first.includes("step") && first.includes("work") && !first.includes("main"));
  const shown = first.filter((name) => name.startsWith("leaf")).length;
  assert.ok(shown >= 8 && first.includes(`${300 - shown} more ›`), `${first}`);

  const area = await view.area("#flame-canvas");
  await view.page.mouse.click(area.x + area.width - 20, area.y + 28);
  assert.equal(await view.pointAt(1, 0.01), `leaf${shown}`);
  await view.press("i");
  assert.equal(await view.pointAt(2, 0.99), "work");
});

pageTest("shows the callees of a zoomed box, and takes the graph to a row's function", async () => {
  const chain = (name: string) => Array.from({ length: 30 }, (_, i) => `${name}${i}`).join(";");
  const view = await open(
    [write("chain.folded", `${chain("f")} 1000\n${chain("g")};rare 2\n`)],
    "by=function",
  );
  await view.clickBox("f10");
  assert.deepEqual((await view.written("flame")).slice(0, 6), ["f8", "f9", "f10", "f11", "f12", "f13"]);
  await view.clickRow("rare");
  assert.ok((await view.written("flame")).includes("rare"));
});

pageTest("goes back to the marked line, in the same theme, and not through arrow keys", async () => {
  const stacks = ["main@/app/a.c:3", "main@/app/a.c:4", "other@/app/a.c:9", "third@/app/a.c:12"];
  const view = await open([made({ samples: stacks.map((stack, i) => ({ stack, weight: 9 - i })) })]);
  const place = () => view.text("#source-place");
  await view.page.locator("#source .line").last().click();
  assert.equal(await place(), "/app/a.c:4");
  await view.clickRow("other");
  await view.press("t ArrowDown ArrowUp ArrowDown");
  assert.equal(await place(), "/app/a.c:12");
  await view.back();
  assert.equal(await place(), "/app/a.c:4");
  assert.equal(await view.page.getAttribute("html", "data-theme"), "dark");
  await view.back();
  assert.equal(await place(), "/app/a.c:3");
});

pageTest("takes shortcuts while a list has the focus", async () => {
  const view = await open([
    made({ samples: ["idle", "two"].map((thread) => ({ stack: "f", weight: 1, thread })) }),
  ]);
  await view.page.focus("#thread");
  await view.press("i");
  assert.equal(await view.page.getAttribute("#invert", "aria-pressed"), "true");
  assert.equal(await view.page.inputValue("#thread"), "-1");
});

pageTest("shortens names to what their programmers would say", async () => {
  const long = "a_scope_that_is_far_too_long_".repeat(4);
  const names = {
    [`${long}::(anonymous namespace)::run(int)`]: "(anonymous namespace)::run",
    [`(anonymous namespace)::${long}<std::pair<int, int> >::run(std::vector<int>) const`]: "run",
    [`example.com/${long}/${long}.(*compressor).init`]: "(*compressor).init",
    [`${long}:foldl/3`]: "foldl/3",
    [`${long}\\Cart::total`]: "Cart::total",
    [`${long}::operator()(int)`]: "operator()",
    [`${long}::operator<<(int)`]: "operator<<",
    [`${long}.HashMap$Node.get(int)`]: "HashMap$Node.get",
    [`/${long}/index.php`]: "index.php",
  };
  const stacks = Object.keys(names).map((name, i) => `${name} ${20 - i}\n`);
  const view = await open([write("names.folded", stacks.join(""))], "by=function");
  assert.deepEqual((await view.text("#rows-body .name")).split("\n"), Object.values(names));
  assert.deepEqual(await view.names(), Object.keys(names));
});

pageTest("shows a profile of which the filters leave nothing", async () => {
  const view = await open(
    [write("a.folded", STACKS), "--ignore", "."],
    "search=a&invert=true&match=3&skip=9",
  );
  assert.deepEqual([await view.text("#status"), await view.rows()], ["0 samples0.0% match", []]);
  await view.press("Escape n g ArrowDown Enter o i c m");
});
