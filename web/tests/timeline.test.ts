import assert from "node:assert/strict";
import { made, open, pageTest } from "./cases";

/** A sample in each millisecond of some seconds. */
function steady(stack: string, from: number, to: number, thread = "main") {
  return Array.from({ length: (to - from) * 1000 }, (_, i) => ({
    stack,
    weight: 1,
    at: from + (i + 0.5) / 1000,
    thread,
  }));
}

pageTest(
  "has a lane for each of 400 threads, with its share of them all, under an axis that stays",
  async () => {
    const samples = Array.from({ length: 400 }, (_, i) => ({
      stack: "f",
      weight: i ? 10 : 478,
      at: 0.5,
      thread: `t${i}`,
    }));
    const view = await open([made({ samples, seconds: 1 })]);
    await view.page.mouse.move(...(await view.onTimeline(0.5, 28)));
    assert.equal(await view.text("#tooltip .name"), "t0 (1): 10.7%");
    assert.deepEqual((await view.written("timeline")).slice(0, 4), ["t0 (1)", "10.7%", "t1 (2)", "0.2%"]);
    await view.page.locator("#timeline").evaluate((pane) => (pane.scrollTop = pane.scrollHeight));
    const texts = await view.written("timeline");
    for (const text of ["t399 (400)", "400 threads", "0.5 s"])
      assert.ok(texts.includes(text), `${text} in ${texts}`);
  },
);

pageTest("draws marks and losses at their times, and names them", async () => {
  const [marks, losses] = [[{ at: 0.25, text: "<b>warm</b>" }], [{ at: 0.75, text: "the ring was full" }]];
  const view = await open([made({ samples: steady("f", 0, 1), seconds: 1, marks, losses })]);
  const area = await view.area("#timeline-canvas");
  const blueness = async (part: number, y: number) => {
    const [red, , blue] = await view.pixel(
      "#timeline-canvas",
      (await view.onTimeline(part, 0))[0] - area.x + 0.5,
      y,
    );
    return Math.trunc((blue - red) / 100);
  };
  assert.deepEqual([await blueness(0.25, 19), await blueness(0.33, 19)], [1, 0]);
  assert.deepEqual([await blueness(0.75, 15), await blueness(0.33, 15)], [-1, 0]);
  for (const [part, told] of [
    [0.25, /▾ <b>warm<\/b>$/],
    [0.33, /0\.3\d* s$/],
    [0.75, /were lost here/],
  ] as const) {
    await view.page.mouse.move(...(await view.onTimeline(part, 28)));
    assert.match(await view.text("#tooltip"), told);
  }
  assert.match(await view.text("#caveats"), /1 sample lost: the ring was full/);
});

pageTest("filters everything by a range or a thread", async () => {
  const view = await open([
    made({ samples: [...steady("early", 0, 1), ...steady("late", 1, 2, "second")], seconds: 2 }),
  ]);
  await view.page.mouse.move(...(await view.onTimeline(0.1, 28)));
  await view.page.mouse.down();
  await view.page.mouse.move(...(await view.onTimeline(0.3, 28)));
  await view.page.mouse.up();
  assert.ok(Math.abs(parseInt(await view.text("#status")) - 400) <= 4);
  assert.deepEqual(await view.names(), ["early"]);
  await view.page.mouse.click(...(await view.onTimeline(-0.1, 48)));
  assert.deepEqual([await view.text("#status"), await view.rows()], ["0 samples", []]);
  await view.page.fill("#to", "");
  await view.press("Enter");
  assert.deepEqual([await view.text("#status"), await view.names()], ["1,000 samples", ["late"]]);
});

pageTest("spans only --from to --to, and spreads a long wait over what is left of it", async () => {
  const wait = { stack: "sleep", weight: 5000, at: 2.5, thread: "sleeper", wait: "sleep" };
  const samples = [...steady("early", 3.875, 4.0625), ...steady("late", 4.0625, 4.25), wait];
  const view = await open([made({ samples, seconds: 5 }), "--from", "4", "--to", "4.1"]);
  const texts = await view.written("timeline");
  assert.ok(
    ["4 s", "4.05 s", "4.09 s"].every((tick) => texts.includes(tick)),
    `${texts}`,
  );
  assert.deepEqual([await view.page.inputValue("#from"), await view.page.inputValue("#to")], ["4", "4.1"]);
  await view.page.fill("#from", "4.08");
  await view.press("Enter");
  assert.match(await view.text("#status"), /^40 samples.*50.0% waiting/);
});
