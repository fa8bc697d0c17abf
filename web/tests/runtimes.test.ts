// From a real recording of each runtime to its hot line.

import assert from "node:assert/strict";
import { copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hotline, launchBrowser, run, scratch, sourcePath } from "./support";
import { ViewPage } from "./view_page";

function needs(program: string): { skip: string | false } {
  const found = process.env.PATH?.split(":").some((folder) => existsSync(join(folder, program)));
  return { skip: !found && `${program} is not installed` };
}

async function withRecording(
  source: string,
  compile: string[] | undefined,
  command: string[],
  check: (view: ViewPage) => Promise<void>,
): Promise<void> {
  const folder = scratch();
  copyFileSync(sourcePath(`tests/report/programs/${source}`), join(folder, source));
  if (compile) run([...compile, source], folder);
  hotline(["record", "--", ...command], folder);
  hotline(["view", "-o", "page.html"], folder);
  const browser = await launchBrowser();
  try {
    const view = await ViewPage.open(browser, join(folder, "page.html"));
    await check(view);
    await view.close();
  } finally {
    await browser.close();
  }
}

async function expectLine(view: ViewPage, box: string, marker: RegExp): Promise<void> {
  await view.clickBox(box);
  assert.equal(await view.text("#source-name"), box);
  assert.match(await view.text("#source .chosen"), marker);
  assert.doesNotMatch(await view.page.content(), /UNSAMPLED/);
}

async function expectInstruction(view: ViewPage, key: string, name: RegExp): Promise<void> {
  await view.page.getByRole("button", { name: key }).click();
  await view.page.locator("#rows-body tr", { hasText: name }).first().click();
  assert.match(await view.text("#source .instruction"), name);
}

const GCC = ["gcc", "-O2", "-g", "-o", "hashing"];

test("native", () =>
  withRecording("hashing.c", GCC, ["./hashing", "300"], async (view) => {
    await expectLine(view, "digest", /CALL/);
    await view.page.locator("#source .calls button", { hasText: /scramble.* inlined/ }).click();
    assert.match(await view.text("#source .chosen"), /HOT/);
    assert.match(await view.text("#callers"), /^digest/);
    await expectLine(view, "scramble", /HOT/);
    await view.page.getByRole("button", { name: "lines" }).click();
    await view.page
      .locator("#rows-body tr", { hasText: /main\s*hashing\.c/ })
      .first()
      .click();
    assert.match(await view.text("#source .chosen"), /while \(clock/);
  }));

test("Java", needs("javac"), () =>
  withRecording("Hashing.java", ["javac", "-d", "."], ["java", "demo.Hashing", "1000"], async (view) => {
    await expectLine(view, "demo.Hashing.main", /state = digest/);
    await expectLine(view, "demo.Hashing.digest", /HOT/);
    await expectInstruction(view, "opcodes", /ladd|ldiv|lmul/);
  }),
);

test("PHP", needs("php"), () =>
  withRecording("hashing.php", undefined, ["php", "hashing.php", "300"], async (view) => {
    await expectLine(view, "hashing.php", /\$state = digest/);
    await expectLine(view, "digest", /HOT/);
    await expectInstruction(view, "handlers", /ZEND_MOD_SPEC/);
  }),
);

const ERL = ["erl", "-noshell", "-run", "hashing", "main", "600"];

test("Erlang", needs("erlc"), () =>
  withRecording("hashing.erl", ["erlc"], ERL, async (view) => {
    await expectLine(view, "hashing:repeat/2", /repeat\(Until, digest/);
    await expectLine(view, "hashing:digest/2", /HOT/);
  }),
);

test("a long wait is spread over the time that it took", async () => {
  const folder = scratch();
  hotline(["record", "--wall", "--", "sleep", "1"], folder);
  hotline(["view", "-o", "page.html"], folder);
  const { total } = JSON.parse(hotline(["report", "--json"], folder));
  const browser = await launchBrowser();
  try {
    const whole = await ViewPage.open(browser, join(folder, "page.html"));
    assert.equal((await whole.text("#status")).replace(",", ""), `${total} samples`);
    const middle = await ViewPage.open(browser, join(folder, "page.html"), "from=500&to=510");
    const part = parseInt(await middle.text("#status"));
    assert.ok(part > 0 && part < total / 10, `${part} of ${total}`);
  } finally {
    await browser.close();
  }
});

const ONE_THEN_ANOTHER = ["sh", "-c", "./hashing 400; cp hashing second; ./second 400"];

test("a range of the timeline, or a thread, filters everything", () =>
  withRecording("hashing.c", GCC, ONE_THEN_ANOTHER, async (view) => {
    const samples = async () => parseInt((await view.text("#status")).replace(",", ""));
    const all = await samples();
    const area = (await view.page.locator("#timeline-canvas").boundingBox())!;
    await view.page.mouse.move(area.x + 202, area.y + 25);
    await view.page.mouse.down();
    await view.page.mouse.move(area.x + 202 + area.width * 0.1, area.y + 25);
    await view.page.mouse.up();
    const early = await samples();
    assert.ok(early > 0 && early < all * 0.6, `${early} of ${all}`);
    await view.pointAt(0, 0.5);
    assert.match(await view.text("#tooltip"), new RegExp(`\\(${early} samples`));

    const second = await view.page.locator("#thread option", { hasText: /^second/ }).getAttribute("value");
    await view.page.selectOption("#thread", second!);
    assert.equal(await samples(), 0);
    assert.deepEqual(await view.rows(), []);
    await view.page.fill("#to", "");
    await view.page.keyboard.press("Enter");
    assert.ok(Math.abs((await samples()) - all / 2) < all / 5);
  }));
