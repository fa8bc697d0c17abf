// The page's own behaviour, on profiles whose every figure is known.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Browser } from "playwright-core";
import { hotline, launchBrowser, run, scratch } from "./support";
import { ViewPage } from "./view_page";

const folder = scratch();
const STACKS = `main;parse;hash 500
main;run;run;run;hash 300
main;run 150
[truncated: stack copy full];hash 50
`;

function write(name: string, content: string | Buffer): string {
  writeFileSync(join(folder, name), content);
  return name;
}

/** An Open Watcom sample file: a second of one thread, with a mark after a quarter of it. */
function markedSampleFile(): Buffer {
  const words = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
  const record = (kind: number, tick: number, ...body: Buffer[]) =>
    Buffer.concat([words(tick, 0, 8 + Buffer.concat(body).length, kind), ...body]);
  const [INFO, SAMPLES, MARK, LAST] = [0, 1, 2, 7];
  return Buffer.concat([
    Buffer.from("WATCOM Profiler data file V2.2\r\n\x1a\0"),
    record(INFO, 100, words(10_000, 0), Buffer.alloc(88)),
    record(SAMPLES, 0, words(1), Buffer.alloc(6 * 100)),
    record(MARK, 25, words(0, 0, 0, 1), Buffer.from("<b>warm</b>\0")),
    record(LAST, 0),
    words(0xdeed, 0x0202, 34, 0),
  ]);
}

function open(browser: Browser, args: string[], fragment = ""): Promise<ViewPage> {
  hotline(["view", "-o", "page.html", ...args], folder);
  return ViewPage.open(browser, join(folder, "page.html"), fragment);
}

const CASES: Record<string, (browser: Browser) => Promise<ViewPage>> = {
  async "zooms, searches, inverts, and keeps all that in the URL"(browser) {
    const view = await open(browser, [write("a.folded", STACKS)]);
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
    assert.deepEqual([await view.pointAt(1, 0.6), await view.pointAt(2, 0.6)], ["hash", "run"]);
    await view.page.goBack();
    await view.page.waitForSelector("#invert[aria-pressed=false]");
    assert.equal(await view.pointAt(1, 0.6), "main");
    return view;
  },

  async "sorts its table, which agrees with the report"(browser) {
    const view = await open(browser, [write("a.folded", STACKS)]);
    const report = JSON.parse(hotline(["report", "a.folded", "--json"], folder));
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
    return view;
  },

  async "works by keyboard, in light and dark"(browser) {
    const view = await open(browser, [write("a.folded", STACKS)]);
    const press = async (keys: string) => {
      for (const key of keys.split(" ")) await view.page.keyboard.press(key);
    };
    await press("g ArrowDown ArrowDown ArrowRight Enter");
    assert.equal(await view.text("#source-name"), "run");
    await press("Escape r ArrowDown ArrowDown");
    assert.equal(await view.text("#source-name"), "main");
    assert.equal(await view.text("#callees"), "parse 50.0%run 45.0%");
    await press("/ p a r");
    assert.deepEqual(await view.names(), ["parse"]);
    const [light] = await view.colourAt(0, 0.5);
    await press("Escape t");
    const [dark] = await view.colourAt(0, 0.5);
    assert.ok(light > 200 && dark < 80, `${light} and ${dark}`);
    return view;
  },

  async "paints growth red, shrinking blue and noise grey"(browser) {
    const before = write("old.folded", "m;grew 1000\nm;steady 1500\nm;shrank 2000\nm;gone 300\n");
    const view = await open(browser, [
      write("new.folded", "m;grew 2000\nm;steady 1520\nm;shrank 1000\n"),
      "--base",
      before,
    ]);
    const redness = async (across: number) => view.colourAt(2, across).then(([red, , blue]) => red - blue);
    assert.ok((await redness(0.2)) > 50);
    assert.ok(Math.abs(await redness(0.6)) < 15);
    assert.ok((await redness(0.9)) < -50);
    const changes = (await view.rows()).map((row) => `${row[3]} ${row[2]}`);
    assert.deepEqual(changes.sort(), ["gone −300", "grew +1,000", "m 0", "shrank −1,000", "steady ≈ +20"]);
    await view.page.click("#older");
    assert.equal(await view.pointAt(2, 0.98), "gone");
    assert.ok((await redness(0.98)) < -50);
    return view;
  },

  async "draws a mark at its time, and names it"(browser) {
    const view = await open(browser, [write("marked.smp", markedSampleFile())]);
    const area = (await view.page.locator("#timeline-canvas").boundingBox())!;
    const xAt = (seconds: number) => 200 + (area.width - 212) * seconds;
    const isBlue = async (seconds: number) =>
      view.pixel("#timeline-canvas", xAt(seconds), 20).then(([red, , blue]) => blue - red > 100);
    assert.deepEqual([await isBlue(0.25), await isBlue(0.3)], [true, false]);
    await view.page.mouse.move(area.x + xAt(0.25), area.y + 25);
    assert.match(await view.text("#tooltip"), /▾ <b>warm<\/b>/);
    await view.page.mouse.move(area.x + xAt(0.3), area.y + 25);
    assert.doesNotMatch(await view.text("#tooltip"), /warm/);
    return view;
  },

  async "keeps hostile names, paths and source as text"(browser) {
    const bad = `</script><img src=x onerror=alert(1)>"'<!--\x1b[31m`;
    const shown = bad.replace("\x1b", "\\x1b");
    // The folder is "<", so that the file's path holds all of it.
    mkdirSync(join(folder, "<"));
    const source = write(`${bad}.c`, `int main() { for (volatile int i = 0; i < 1e8; ++i); } // ${bad}\n`);
    const program = `./${bad.slice(9, 24)}`;
    run(["gcc", "-g", "-o", program, source], folder);
    hotline(["record", "--", program], folder);
    const recorded = await open(browser, [], "zoom=9.x&fn=99999&sort=toString&by=x&search=(");
    await recorded.page.keyboard.press("Escape");
    for (const place of ["#source .code", "#source-facts", "#rows-body .place"]) {
      assert.ok((await recorded.text(place)).includes(shown), place);
    }
    assert.equal(await recorded.page.title(), "<img src=x oner · Hotline");
    await recorded.close();

    const view = await open(browser, [write("bad.folded", `${bad};${bad}x 5\n`)]);
    await view.clickBox(`${shown}x`);
    assert.equal(await view.text("#source-name"), `${shown}x`);
    assert.deepEqual(await view.names(), [`${shown}x`, shown]);
    assert.equal(await view.page.locator("img").count(), 0);
    return view;
  },

  async "draws stacks 65,000 deep"(browser) {
    const irregular = Array.from({ length: 65000 }, (_, depth) => `f${depth}`).join(";");
    const view = await open(browser, [
      write("deep.folded", `${"map;fun;".repeat(32500)}leaf 3\n${irregular} 1\n`),
    ]);
    assert.equal(await view.pointAt(3, 0.1), "leaf");
    await view.page.click("#invert");
    assert.equal(await view.pointAt(2, 0.9), "f64998");
    return view;
  },
};

test("the page", async (context) => {
  const browser = await launchBrowser();
  for (const [name, check] of Object.entries(CASES)) {
    await context.test(name, async () => (await check(browser)).close());
  }
  await browser.close();
});
