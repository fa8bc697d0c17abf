import { Profile } from "./profile";
import { leafTest, Scope } from "./selection";

const BAR_SIZES = [2, 4, 5, 8, 10, 20];

export interface Lane {
  thread: number;
  /** Its cells, of which `end` is not one. */
  first: number;
  end: number;
  running: number;
  total: number;
}

interface Bar {
  /** Its first. */
  slice: number;
  running: number;
  total: number;
}

/** Each thread's samples over time, as far as they are of a scope's state, activity and class. */
export class Lanes {
  /** The threads that have any, the busiest first. */
  readonly all: Lane[] = [];
  /** In slices. */
  readonly barSize: number;
  readonly tallestBar: number = 0;
  /** By cell. */
  private readonly slice: Int32Array;
  private readonly running: Float64Array;
  private readonly total: Float64Array;

  constructor(profile: Profile, scope: Scope) {
    const { entryStep, entryWeight, leafWait, cellSize } = profile.columns;
    const test = leafTest(profile, scope);
    const counts = leafWait.map((_, leaf) => Number(test(leaf)));
    const slices = (this.slice = new Int32Array(cellSize.length));
    const running = (this.running = new Float64Array(cellSize.length));
    const total = (this.total = new Float64Array(cellSize.length));
    let [cell, lane] = [0, undefined as Lane | undefined];
    profile.forEachCell((thread, slice, first, end) => {
      if (lane?.thread !== thread)
        this.all.push((lane = { thread, first: cell, end: 0, running: 0, total: 0 }));
      for (let entry = first, leaf = 0; entry < end; entry++) {
        if (counts[(leaf += entryStep[entry])] === 0) continue;
        total[cell] += entryWeight[entry];
        if (leafWait[leaf] === 0) running[cell] += entryWeight[entry];
      }
      slices[cell] = slice;
      lane.running += running[cell];
      lane.total += total[cell];
      lane.end = ++cell;
    });
    // An idle thread has as many samples as a busy one, so among them waiting only breaks ties.
    const size = scope.activity === "all" ? "running" : "total";
    this.all = this.all
      .filter((each) => each.total > 0)
      .sort((a, b) => b[size] - a[size] || b.total - a.total);

    // A bar of only a sample or two would show the rate's rhythm, and not the program's.
    const most = this.all.reduce((most, each) => Math.max(most, each.total), 0);
    const perSlice = profile.data.unit === "samples" ? most / profile.data.slices : 8;
    this.barSize = BAR_SIZES.find((each) => each * perSlice >= 16) ?? 25;
    for (const each of this.all)
      for (const bar of this.barsOf(each)) this.tallestBar = Math.max(this.tallestBar, bar.total);
  }

  barsOf({ first, end }: Lane): Bar[] {
    const bars: Bar[] = [];
    for (let cell = first, bar: Bar | undefined; cell < end; cell++) {
      const slice = this.slice[cell] - (this.slice[cell] % this.barSize);
      if (bar?.slice !== slice) bars.push((bar = { slice, running: 0, total: 0 }));
      bar.running += this.running[cell];
      bar.total += this.total[cell];
    }
    return bars;
  }

  /** For each lane, its weight in the scope's time. */
  weightsIn({ from, to }: Scope): number[] {
    return this.all.map(({ first, end }) => {
      let sum = 0;
      for (let cell = first; cell < end; cell++)
        if (this.slice[cell] >= from && this.slice[cell] < to) sum += this.total[cell];
      return sum;
    });
  }
}
