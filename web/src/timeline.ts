import { PageData } from "./data";
import { byId, element, freshContext, hideTooltip, onResize, showTooltip } from "./dom";
import { amount, percent } from "./format";
import { Lanes } from "./lanes";
import { Scope } from "./selection";
import { Update } from "./state";
import { Axis, AXIS, LANE, timeOf, TimelinePainter, TimelineScene } from "./timeline_painter";

export class Timeline {
  private readonly pane = byId("timeline");
  private readonly canvas = byId<HTMLCanvasElement>("timeline-canvas");
  private scene!: TimelineScene;
  private axis!: Axis;
  /** Where the pointer went down, and the scope until then. */
  private press?: { x: number; scope: Scope };

  constructor(
    private readonly data: PageData,
    private readonly update: Update,
  ) {
    this.canvas.onpointerdown = (event) => this.down(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = (event) => this.up(event);
    // The browser took the touch for a swipe that scrolls.
    this.canvas.onpointercancel = () => this.cancel();
    this.canvas.onpointerleave = hideTooltip;
    this.pane.onscroll = () => this.draw();
    onResize(this.pane, this.canvas, () => this.draw());
  }

  show(lanes: Lanes, scope: Scope): void {
    const weights = lanes.weightsIn(scope);
    this.scene = { data: this.data, lanes, scope, weights, whole: weights.reduce((a, b) => a + b, 0) };
    byId("lanes").style.height = `${AXIS + lanes.all.length * LANE}px`;
    this.draw();
  }

  private draw(): void {
    const { clientWidth, clientHeight, scrollTop } = this.pane;
    this.axis = new Axis(this.data, clientWidth);
    const context = freshContext(this.canvas, clientWidth, clientHeight);
    new TimelinePainter(context, this.scene, this.axis, scrollTop, clientHeight).paint();
  }

  private laneAt({ offsetY }: PointerEvent): number {
    return offsetY < AXIS ? -1 : Math.floor((offsetY + this.pane.scrollTop - AXIS) / LANE);
  }

  private dragged(startX: number, endX: number): Pick<Scope, "from" | "to"> {
    if (Math.abs(endX - startX) < 3) return { from: 0, to: Infinity };
    const [from, to] = [Math.min(startX, endX), Math.max(startX, endX)].map((x) => this.axis.sliceAt(x));
    return { from, to };
  }

  private down(event: PointerEvent): void {
    if (event.button !== 0) return;
    this.press = { x: event.offsetX, scope: this.scene.scope };
    this.canvas.setPointerCapture(event.pointerId);
  }

  private cancel(): void {
    if (this.press) this.show(this.scene.lanes, this.press.scope);
    this.press = undefined;
  }

  private up(event: PointerEvent): void {
    const { press } = this;
    this.cancel();
    if (!press) return;
    const thread = this.scene.lanes.all[this.laneAt(event)]?.thread ?? -1;
    if (press.x >= this.axis.left) this.update(this.dragged(press.x, event.offsetX));
    else if (Math.abs(event.offsetX - press.x) < 8)
      this.update({ thread: thread === press.scope.thread ? -1 : thread });
  }

  private move(event: PointerEvent): void {
    const { data, axis, press } = this;
    if (press && press.x >= axis.left)
      this.show(this.scene.lanes, { ...press.scope, ...this.dragged(press.x, event.offsetX) });
    const { lanes, weights, whole } = this.scene;
    const index = this.laneAt(event);
    const lane = lanes.all[index];
    const onLabel = event.offsetX < axis.left;
    const near = (slice: number) => Math.abs(axis.xOf(slice) - event.offsetX) < 5;
    const here = data.marks.filter((mark) => near(mark.slice) && [0, lane?.thread].includes(mark.thread));
    this.canvas.style.cursor = onLabel ? "pointer" : "crosshair";
    if (onLabel && !lane) return hideTooltip();
    showTooltip(event.clientX, event.clientY, [
      lane && element("b", "name", `${data.threads[lane.thread]}: ${percent(weights[index], whole)}`),
      lane && element("div", "", amount(data, weights[index])),
      !onLabel && element("div", "faint", `${timeOf(data, axis.sliceAt(event.offsetX))} s`),
      ...here.slice(0, 8).map((mark) => element("div", "", `▾ ${mark.text}`)),
      data.lossySlices.some(near) && element("div", "", "Samples were lost here."),
    ]);
  }
}
