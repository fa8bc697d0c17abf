import { PageData } from "./data";
import { cssValue } from "./dom";
import { count, percent } from "./format";
import { Lanes } from "./lanes";
import { cut } from "./names";
import { Scope } from "./selection";

export const LANE = 20;
export const AXIS = 18;
const SHARE = 52;
const TICK = 60;

/** Where the slices lie on a canvas of some width. The lanes' names are left of them. */
export class Axis {
  readonly left: number;
  readonly length: number;

  constructor(
    private readonly data: PageData,
    readonly width: number,
  ) {
    this.left = Math.min(240, Math.round(width * 0.45));
    this.length = width - this.left - 12;
  }

  xOf(slice: number): number {
    return this.left + Math.min(slice / this.data.slices, 1) * this.length;
  }

  sliceAt(x: number): number {
    return Math.round(Math.min(Math.max((x - this.left) / this.length, 0), 1) * this.data.slices);
  }
}

/** With as many digits as tell two slices apart. */
export function timeOf({ start, seconds, slices }: PageData, slice: number): string {
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(seconds / slices)), 3), 9);
  return String(Number((start + (Math.min(slice, slices) / slices) * seconds).toFixed(digits)));
}

export interface TimelineScene {
  data: PageData;
  lanes: Lanes;
  scope: Scope;
  /** Of each lane, and of them all, in the scope's time. */
  weights: number[];
  whole: number;
}

/** Paints the lanes that are in sight, and the axis over them. */
export class TimelinePainter {
  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly scene: TimelineScene,
    private readonly axis: Axis,
    private readonly scrollTop: number,
    private readonly height: number,
  ) {}

  paint(): void {
    const ticks = this.ticks();
    this.context.fillStyle = cssValue("--rule");
    for (const [x] of ticks) this.context.fillRect(x, 0, 1, this.height);
    this.paintLanes();
    this.paintMarks();
    this.paintRange();
    this.paintAxis(ticks);
  }

  private topOf(lane: number): number {
    return AXIS + lane * LANE - this.scrollTop;
  }

  private ticks(): [x: number, time: number][] {
    const { start, seconds, slices } = this.scene.data;
    const rough = (seconds * TICK) / Math.max(this.axis.length, TICK);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const first = Math.ceil(start / step - 1e-6);
    return Array.from({ length: Math.ceil((start + seconds) / step - 0.4) - first }, (_, i) => {
      const time = (first + i) * step;
      return [Math.round(this.axis.xOf(((time - start) / seconds) * slices)), Number(time.toPrecision(12))];
    });
  }

  private paintAxis(ticks: [x: number, time: number][]): void {
    const { context, axis } = this;
    const { lanes, data } = this.scene;
    context.fillStyle = cssValue("--panel");
    context.fillRect(0, 0, axis.width, AXIS - 1);
    context.fillStyle = cssValue("--faint");
    for (const [x, time] of ticks) context.fillText(`${time} s`, x + 2, AXIS / 2 + 1);
    if (lanes.all.length > 1) context.fillText(`${count(lanes.all.length)} threads`, 10, AXIS / 2 + 1);
    context.fillStyle = cssValue("--more");
    for (const slice of data.lossySlices) context.fillRect(axis.xOf(slice), AXIS - 4, 2, 4);
  }

  private paintLanes(): void {
    const { context, axis } = this;
    const { lanes, scope, data, weights, whole } = this.scene;
    const [text, running, waiting] = ["--text", "--running", "--waiting"].map(cssValue);
    const heightOf = (weight: number) => weight && Math.max(1, (weight / lanes.tallestBar) * (LANE - 4));
    const end = Math.min((this.scrollTop + this.height) / LANE, lanes.all.length);
    for (let index = Math.floor(this.scrollTop / LANE); index < end; index++) {
      const lane = lanes.all[index];
      const bottom = this.topOf(index + 1) - 2;
      context.globalAlpha = [-1, lane.thread].includes(scope.thread) ? 1 : 0.3;
      context.fillStyle = text;
      context.fillText(cut(data.threads[lane.thread], axis.left - SHARE - 14), 10, bottom - 7);
      context.textAlign = "right";
      context.fillText(percent(weights[index], whole), axis.left - 8, bottom - 7);
      context.textAlign = "left";
      for (const bar of lanes.barsOf(lane)) {
        const x = Math.round(axis.xOf(bar.slice));
        const width = Math.round(axis.xOf(bar.slice + lanes.barSize)) - x;
        context.fillStyle = waiting;
        if (bar.total > bar.running) context.fillRect(x, bottom, width, -heightOf(bar.total));
        context.fillStyle = running;
        context.fillRect(x, bottom, width, -heightOf(bar.running));
      }
    }
    context.globalAlpha = 1;
  }

  private paintMarks(): void {
    const { context } = this;
    const laneOf = new Map(this.scene.lanes.all.map(({ thread }, index) => [thread, index]));
    context.fillStyle = cssValue("--link");
    for (const { slice, thread } of this.scene.data.marks) {
      const lane = thread === 0 ? undefined : laneOf.get(thread);
      const [x, top] = [this.axis.xOf(slice), lane === undefined ? AXIS : this.topOf(lane)];
      context.fillRect(x - 0.5, top, 1, lane === undefined ? this.height : LANE - 2);
      context.beginPath();
      context.moveTo(x - 4, top);
      context.lineTo(x + 4, top);
      context.lineTo(x, top + 6);
      context.fill();
    }
  }

  private paintRange(): void {
    const { context, axis, height } = this;
    const { scope, data } = this.scene;
    if (scope.from === 0 && scope.to >= data.slices) return;
    const [from, to] = [axis.xOf(scope.from), axis.xOf(scope.to)];
    context.fillStyle = cssValue("--panel");
    context.globalAlpha = 0.72;
    context.fillRect(axis.left, AXIS, from - axis.left, height);
    context.fillRect(to, AXIS, axis.width, height);
    context.globalAlpha = 1;
    context.strokeStyle = cssValue("--link");
    context.strokeRect(from, AXIS - 0.5, to - from, height - AXIS);
  }
}
