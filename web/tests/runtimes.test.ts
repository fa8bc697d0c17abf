// From a real recording of each runtime to its hot line.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { basename, join } from "node:path";
import { folder, open, pageTest } from "./cases";
import { hotline, run, sourcePath } from "./support";
import { ViewPage } from "./view_page";

function recorded(source: string, compile: string[] | undefined, command: string[], how = "record") {
  copyFileSync(sourcePath(`tests/report/programs/${source}`), join(folder, source));
  if (compile) run([...compile, source], folder);
  hotline([how, "--", ...command], folder);
  return open([]);
}

/** The page opens on the report's first own line, and has the same share for each. */
async function expectAnswer(view: ViewPage): Promise<void> {
  const { total, rows } = JSON.parse(hotline(["report", "--by", "own", "--json"], folder));
  const first = rows.find((row: { line?: number }) => row.line);
  assert.match(await view.text("#source-place"), new RegExp(`${basename(first.file)}:${first.line}$`));
  assert.match(await view.text("#source .chosen"), /HOT/);
  const share = parseFloat(await view.text("#rows-body .chosen .self"));
  assert.ok(Math.abs(share - (100 * first.self) / total) < 0.11, `${share} for ${first.self} of ${total}`);
}

async function expectLine(view: ViewPage, box: string, marker: RegExp): Promise<void> {
  await view.clickBox(box);
  assert.equal(await view.text("#source-name"), box);
  assert.match(await view.text("#source .chosen"), marker);
  assert.doesNotMatch(await view.page.content(), /UNSAMPLED/);
}

async function expectInstruction(view: ViewPage, key: string, name: RegExp): Promise<void> {
  await view.tab(key);
  await view.clickRow(name);
  assert.match(await view.text("#source .instruction"), name);
}

const GCC = ["gcc", "-O2", "-g", "-o", "hashing"];

pageTest("native", async () => {
  const view = await recorded("hashing.c", GCC, ["./hashing", "300"]);
  await expectAnswer(view);
  await expectLine(view, "digest", /CALL/);
  await view.page.locator("#source .calls button", { hasText: /scramble.* inlined/ }).click();
  assert.match(await view.text("#source .chosen"), /HOT/);
  assert.match(await view.text("#callers"), /^digest/);
  await view.tab("lines");
  await view.clickRow(/main\s*hashing\.c/);
  assert.match(await view.text("#source .chosen"), /while \(clock/);
});

pageTest("machine instructions are those of annotate --asm, with the same shares", async () => {
  const view = await recorded("hashing.c", GCC, ["./hashing", "300"]);
  await view.press("a");
  for (const name of ["scramble", "digest"]) {
    await view.clickBox(name);
    const printed = hotline(["annotate", name, "--asm"], folder).matchAll(
      /^ *([<\d.]+%)?.*? ([0-9a-f]{4,}: .*)$/gm,
    );
    const expected = [...printed].map(([, self, text]) => [self ?? "", text.trim()]);
    const rows = (await view.rows("#source .instruction")).map((row) => [row[0], row[3].trim()]);
    assert.ok(expected.length > 4);
    assert.deepEqual(
      rows.filter(([, text]) => !text.startsWith("↳")),
      expected,
    );
  }
});

pageTest(
  "Java",
  async () => {
    const view = await recorded("Hashing.java", ["javac", "-d", "."], ["java", "demo.Hashing", "1000"]);
    await expectAnswer(view);
    await expectLine(view, "demo.Hashing.main", /state = digest/);
    await expectInstruction(view, "opcodes", /ladd|ldiv|lmul/);
  },
  "javac",
);

pageTest(
  "PHP",
  async () => {
    const view = await recorded("hashing.php", undefined, ["php", "hashing.php", "300"]);
    await expectAnswer(view);
    await expectLine(view, "hashing.php", /\$state = digest/);
    await expectInstruction(view, "handlers", /ZEND_MOD_SPEC/);
  },
  "php",
);

pageTest(
  "an exact count shows counts, and no callers that it never had",
  async () => {
    const view = await recorded("hashing.php", undefined, ["php", "hashing.php", "0"], "count");
    const [first] = JSON.parse(hotline(["report", "--by", "line", "--json"], folder)).rows;
    const count = first.self.toLocaleString("en");
    assert.equal((await view.rows("#source .chosen"))[0][1], count);
    assert.equal((await view.rows())[0][1], count);
    assert.match(await view.text("#source-facts"), /[\d,]+ bytecodes · [\d,]+ calls?/);
    assert.equal(await view.page.isVisible("#neighbours"), false);
  },
  "php",
);

pageTest(
  "Erlang",
  async () => {
    const view = await recorded(
      "hashing.erl",
      ["erlc"],
      ["erl", "-noshell", "-run", "hashing", "main", "600"],
    );
    await expectAnswer(view);
    await expectLine(view, "hashing:repeat/2", /repeat\(Until, digest/);
  },
  "erlc",
);
