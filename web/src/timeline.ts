import { byId, cssValue, element, freshContext, hideTooltip, showTooltip } from "./dom";
import { percent, shortName } from "./format";
import { Profile, Scope } from "./profile";
import { Update } from "./state";

const LABELS = 200;
const LANE = 20;
const AXIS = 18;
const MOST_LANES = 200;

export interface Lane {
  thread: number;
  total: number;
  /** By slice. */
  running: Float64Array;
  waiting: Float64Array;
}

/** The threads that have samples, the busiest first. */
export function lanesOf(profile: Profile): Lane[] {
  const { slices } = profile.data;
  const weights = profile.columns.entryWeight;
  const totals = new Float64Array(profile.data.threads.length);
  const sum = (first: number, end: number) => {
    let weight = 0;
    while (first < end) weight += weights[first++];
    return weight;
  };
  // A sleeping thread has as many samples as a busy one, so waiting only breaks ties.
  const busy = totals.slice();
  profile.forEachCell((cell, first, end) => {
    totals[cell.thread] += sum(first, end);
    if (!cell.waiting) busy[cell.thread] += sum(first, end);
  });
  const threads = [...totals.keys()].filter((thread) => totals[thread] !== 0);
  threads.sort((a, b) => busy[b] - busy[a] || totals[b] - totals[a]);
  const lanes = new Map<number, Lane>();
  for (const thread of threads.slice(0, MOST_LANES)) {
    const [running, waiting] = [new Float64Array(slices), new Float64Array(slices)];
    lanes.set(thread, { thread, total: totals[thread], running, waiting });
  }
  profile.forEachCell((cell, first, end) => {
    const lane = lanes.get(cell.thread);
    if (lane) (cell.waiting ? lane.waiting : lane.running)[cell.slice] += sum(first, end);
  });
  return [...lanes.values()];
}

function sumOf(values: Float64Array, from: number, size: number): number {
  return values.subarray(from, from + size).reduce((a, b) => a + b, 0);
}

export class Timeline {
  private readonly pane = byId("timeline");
  private readonly canvas = byId<HTMLCanvasElement>("timeline-canvas");
  private scope!: Scope;
  private dragStart?: number;

  constructor(
    private readonly profile: Profile,
    private readonly lanes: Lane[],
    private readonly update: Update,
  ) {
    this.pane.hidden = false;
    this.pane.style.height = `${AXIS + Math.min(lanes.length, 4) * LANE + 4}px`;
    this.canvas.onpointerdown = (event) => this.down(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = (event) => this.up(event);
    this.canvas.onpointerleave = hideTooltip;
    new ResizeObserver(() => this.scope && this.draw()).observe(this.pane);
  }

  show(scope: Scope): void {
    this.scope = scope;
    this.draw();
  }

  private xOf(slice: number): number {
    const { slices } = this.profile.data;
    return LABELS + (Math.min(slice, slices) / slices) * (this.pane.clientWidth - LABELS - 12);
  }

  private sliceAt(event: PointerEvent): number {
    const { slices } = this.profile.data;
    const part = (event.offsetX - LABELS) / (this.xOf(slices) - LABELS);
    return Math.round(Math.min(Math.max(part, 0), 1) * slices);
  }

  private laneAt(event: PointerEvent): Lane | undefined {
    return this.lanes[Math.floor((event.offsetY - AXIS) / LANE)];
  }

  private dragged(event: PointerEvent, start: number): { from: number; to: number } {
    const end = this.sliceAt(event);
    if (Math.abs(end - start) < 2) return { from: 0, to: Infinity };
    return { from: Math.min(start, end), to: Math.max(start, end) };
  }

  private down(event: PointerEvent): void {
    const lane = this.laneAt(event);
    if (event.offsetX >= LABELS) {
      this.dragStart = this.sliceAt(event);
      this.canvas.setPointerCapture(event.pointerId);
    } else if (lane) {
      this.update({ thread: lane.thread === this.scope.thread ? -1 : lane.thread });
    }
  }

  private move(event: PointerEvent): void {
    const { marks, lossySlices, threads, seconds, slices } = this.profile.data;
    if (this.dragStart !== undefined) this.show({ ...this.scope, ...this.dragged(event, this.dragStart) });
    const lane = this.laneAt(event);
    const onLabel = event.offsetX < LABELS;
    const near = (slice: number) => Math.abs(this.xOf(slice) - event.offsetX) < 5;
    const here = marks.filter((mark) => near(mark.slice) && [0, lane?.thread].includes(mark.thread));
    const all = this.lanes.reduce((sum, each) => sum + each.total, 0);
    this.canvas.style.cursor = onLabel ? "pointer" : "crosshair";
    if (onLabel && !lane) return hideTooltip();
    showTooltip(event.clientX, event.clientY, [
      lane && element("b", "name", `${threads[lane.thread]}: ${percent(lane.total, all)}`),
      !onLabel && element("div", "faint", `${((this.sliceAt(event) / slices) * seconds).toFixed(3)} s`),
      ...here.slice(0, 8).map((mark) => element("div", "", `▾ ${mark.text}`)),
      lossySlices.some(near) && element("div", "", "Samples were lost here."),
    ]);
  }

  private up(event: PointerEvent): void {
    if (this.dragStart !== undefined) this.update(this.dragged(event, this.dragStart));
    this.dragStart = undefined;
  }

  private draw(): void {
    const { slices } = this.profile.data;
    const height = AXIS + this.lanes.length * LANE;
    const context = freshContext(this.canvas, this.pane.clientWidth, height);
    this.drawAxis(context, height);
    this.drawLanes(context);
    this.drawEvents(context, height);
    const { from, to } = this.scope;
    if (from === 0 && to >= slices) return;
    context.fillStyle = cssValue("--panel");
    context.globalAlpha = 0.72;
    context.fillRect(LABELS, AXIS, this.xOf(from) - LABELS, height);
    context.fillRect(this.xOf(to), AXIS, this.pane.clientWidth, height);
    context.globalAlpha = 1;
    context.strokeStyle = cssValue("--link");
    context.strokeRect(this.xOf(from), AXIS - 0.5, this.xOf(to) - this.xOf(from), height - AXIS);
  }

  private drawAxis(context: CanvasRenderingContext2D, height: number): void {
    const { seconds, slices } = this.profile.data;
    const rough = (seconds * 110) / Math.max(this.xOf(slices) - LABELS, 110);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    for (let time = 0; time < seconds - step / 3; time += step) {
      const x = Math.round(this.xOf((time / seconds) * slices));
      context.fillStyle = cssValue("--rule");
      context.fillRect(x, 3, 1, height);
      context.fillStyle = cssValue("--faint");
      context.fillText(`${Number(time.toPrecision(6))} s`, x + 4, AXIS / 2 + 1);
    }
  }

  private drawLanes(context: CanvasRenderingContext2D): void {
    const { slices, threads, unit } = this.profile.data;
    // A bar of only a sample or two would show the rate's rhythm, and not the program's.
    const perSlice = unit === "samples" ? Math.max(...this.lanes.map((lane) => lane.total)) / slices : 8;
    const size = [2, 4, 5, 8, 10, 20].find((each) => each * perSlice >= 16) ?? 25;
    const bars = this.lanes.map((lane) =>
      Array.from({ length: slices / size }, (_, bar) => [
        sumOf(lane.running, bar * size, size),
        sumOf(lane.waiting, bar * size, size),
      ]),
    );
    const most = Math.max(
      ...bars.map((lane) => Math.max(...lane.map(([running, waiting]) => running + waiting))),
    );
    const [text, runningColour, waitingColour] = ["--text", "--running", "--waiting"].map(cssValue);
    this.lanes.forEach((lane, index) => {
      const bottom = AXIS + (index + 1) * LANE - 2;
      context.globalAlpha = [-1, lane.thread].includes(this.scope.thread) ? 1 : 0.3;
      context.fillStyle = text;
      context.fillText(shortName(threads[lane.thread], 28), 14, bottom - 7, LABELS - 20);
      bars[index].forEach((weights, bar) => {
        const x = Math.round(this.xOf(bar * size));
        const width = Math.round(this.xOf((bar + 1) * size)) - x;
        const [running, waiting] = weights.map(
          (weight) => weight && Math.max(1, (weight / most) * (LANE - 4)),
        );
        context.fillStyle = runningColour;
        context.fillRect(x, bottom - running, width, running);
        context.fillStyle = waitingColour;
        context.fillRect(x, bottom - running - waiting, width, waiting);
      });
    });
    context.globalAlpha = 1;
  }

  private drawEvents(context: CanvasRenderingContext2D, height: number): void {
    context.fillStyle = cssValue("--more");
    for (const slice of this.profile.data.lossySlices) context.fillRect(this.xOf(slice), AXIS - 3, 2, 3);
    context.fillStyle = cssValue("--link");
    for (const mark of this.profile.data.marks) {
      const lane = this.lanes.findIndex(({ thread }) => thread === mark.thread);
      const [x, top] = [this.xOf(mark.slice), AXIS + Math.max(lane, 0) * LANE];
      context.fillRect(x - 0.5, top, 1, lane < 0 ? height : LANE - 2);
      context.beginPath();
      context.moveTo(x - 4, top);
      context.lineTo(x + 4, top);
      context.lineTo(x, top + 6);
      context.fill();
    }
  }
}
