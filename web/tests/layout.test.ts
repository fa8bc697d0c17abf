import assert from "node:assert/strict";
import { made, open, pageTest } from "./cases";
import { shop } from "./shop";

const LAPTOP = { viewport: { width: 1366, height: 650 } };
const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };

pageTest("gives the source twenty lines on a laptop, and lets panes be resized and maximised", async () => {
  const view = await open(shop(), "", LAPTOP);
  const source = await view.area("#source");
  assert.ok(source.height > 21 * 19 && source.y + source.height <= 650, `${source.height}`);
  for (const [pane, side] of [
    ["threads", "height"],
    ["graph", "height"],
    ["table", "width"],
  ] as const) {
    const before = await view.area(`#${pane}`);
    const splitter = await view.area(`[aria-controls=${pane}]`);
    await view.page.mouse.move(splitter.x + 4, splitter.y + 4);
    await view.page.mouse.down();
    await view.page.mouse.move(splitter.x + 34, splitter.y + 34);
    await view.page.mouse.up();
    assert.ok(Math.abs((await view.area(`#${pane}`))[side] - before[side] - 30) < 2, pane);
  }
  await view.press("g m");
  await view.settled();
  const canvas = await view.area("#flame-canvas");
  assert.ok(canvas.width > 1300 && canvas.height > 480);
  await view.press("Escape");
  assert.ok((await view.area("#graph")).width < 900);
});

pageTest("keeps all controls on a screen 390 px wide", async () => {
  const view = await open(shop(true), "search=format", PHONE);
  const outside = await view.page
    .locator("header > *, .bar-row :is(button, select, input, mark, span)")
    .evaluateAll((all) =>
      all.filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.textContent),
    );
  assert.deepEqual(outside, []);
  assert.equal(await view.page.evaluate(() => document.documentElement.scrollWidth), 390);
  for (const selector of ["#status mark", "#source .chosen"])
    assert.ok((await view.area(selector)).y < 780, selector);
});

pageTest("a swipe over the lanes scrolls them, and a tap selects a thread", async () => {
  const samples = Array.from({ length: 30 }, (_, i) => ({
    stack: "f",
    weight: 40 - i,
    at: 0.5,
    thread: `t${i}`,
  }));
  const view = await open([made({ samples, seconds: 1 })], "", PHONE);
  await view.page.locator("#timeline").scrollIntoViewIfNeeded();
  const { x, y } = await view.area("#timeline");
  await view.page.touchscreen.tap(x + 30, y + 28);
  await view.page.waitForURL(/thread=1$/);
  const input = await view.page.context().newCDPSession(view.page);
  for (const across of [30, 300]) {
    const at = (down: number) => [{ x: x + across, y: y + down }];
    await input.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(80) });
    for (const down of [60, 40, 20])
      await input.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(down) });
    await input.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  }
  await view.page.waitForFunction(() => document.getElementById("timeline")!.scrollTop > 0);
  assert.match(view.page.url(), /#thread=1$/);
});

pageTest("gives text that is cut a tooltip", async () => {
  const view = await open(shop(true), "", PHONE);
  for (const selector of ["#facts", "#source-facts"]) {
    await view.page.hover(selector);
    assert.equal(await view.page.getAttribute(selector, "title"), await view.text(selector));
  }
});
