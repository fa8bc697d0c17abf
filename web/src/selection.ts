import { Profile } from "./profile";

/** Which samples count. */
export interface Scope {
  /** Slices; `to` is not included. */
  from: number;
  to: number;
  /** -1 for all. */
  thread: number;
  /** "" for all, "waiting", or one of the profile's waits. */
  state: string;
  /** One of the profile's activities, "all", or "" for all but the idle threads. */
  activity: string;
  /** One of the profile's classes, or "" for all. */
  class: string;
}

export const EVERYTHING: Scope = { from: 0, to: Infinity, thread: -1, state: "", activity: "", class: "" };

export interface Cost {
  self: number;
  total: number;
}

export const NO_COST: Cost = { self: 0, total: 0 };

export interface Costs {
  self: Float64Array;
  total: Float64Array;
}

/** Adds each item's self to its own total and to those of its ancestors, which all come before it. */
export function sumUpwards(self: Float64Array, parent: Int32Array): Costs {
  const total = self.slice();
  for (let item = total.length - 1; item > 0; item--) total[parent[item]] += total[item];
  return { self, total };
}

/** Whether a leaf is of the measure that is shown, and of the scope's state, activity and class. */
export function leafTest({ data, columns }: Profile, scope: Scope): (leaf: number) => boolean {
  const { state, activity } = scope;
  const { firstLeaf, endLeaf } = data;
  const classes = data.classes.map((name) => scope.class === "" || scope.class === name);
  const waits = data.waits.map((name, wait) => ["", name, wait !== 0 && "waiting"].includes(state));
  const activities = data.activities.map((name) =>
    ["all", name, name !== data.setAside && ""].includes(activity),
  );
  return (leaf) =>
    leaf >= firstLeaf &&
    leaf < endLeaf &&
    waits[columns.leafWait[leaf]] &&
    activities[columns.leafActivity[leaf]] &&
    classes[columns.leafClass[leaf]];
}

/** Some of a profile's samples, as a weight for each leaf. */
export class Selection {
  readonly total: number;
  private frameCosts?: Costs;

  private constructor(
    readonly profile: Profile,
    readonly leaves: Float64Array,
  ) {
    this.total = leaves.reduce((sum, weight) => sum + weight, 0);
  }

  /** Those of the measure that is shown, in the scope's time and thread. */
  static within(profile: Profile, { from, to, thread: wanted }: Scope): Selection {
    const { entryStep, entryWeight } = profile.columns;
    const leaves = new Float64Array(profile.leafFrame.length);
    profile.forEachCell((thread, slice, first, end) => {
      if (slice < from || slice >= to || (wanted >= 0 && thread !== wanted)) return;
      for (let entry = first, leaf = 0; entry < end; entry++) {
        leaf += entryStep[entry];
        leaves[leaf] += entryWeight[entry];
      }
    });
    return new Selection(profile, leaves.fill(0, 0, profile.data.firstLeaf).fill(0, profile.data.endLeaf));
  }

  where(keep: (leaf: number) => boolean): Selection {
    const leaves = this.leaves.slice();
    for (let leaf = 0; leaf < leaves.length; leaf++) if (leaves[leaf] !== 0 && !keep(leaf)) leaves[leaf] = 0;
    return new Selection(this.profile, leaves);
  }

  weighedBy(weightOf: (leaf: number) => number): Selection {
    return new Selection(
      this.profile,
      this.leaves.map((weight, leaf) => weight && weightOf(leaf)),
    );
  }

  sumBy(rowOfLeaf: ArrayLike<number>, rowCount: number): Float64Array {
    const sums = new Float64Array(rowCount);
    for (let leaf = 0; leaf < this.leaves.length; leaf++) sums[rowOfLeaf[leaf]] += this.leaves[leaf];
    return sums;
  }

  get frames(): Costs {
    const { leafFrame, frameParent } = this.profile;
    return (this.frameCosts ??= sumUpwards(this.sumBy(leafFrame, frameParent.length), frameParent));
  }

  /**
   * The cost of each row, where a total counts a sample once however often the row recurs in its stack.
   * A site of row 0 leaves its samples to the row of its caller.
   */
  tally(rowOfSite: ArrayLike<number>, rowCount: number): Costs {
    const { frameSite, frameParent, frameEnd } = this.profile;
    const frames = this.frames;
    const self = new Float64Array(rowCount);
    const total = new Float64Array(rowCount);
    const countedUntil = new Int32Array(rowCount);
    const owner = new Int32Array(frameSite.length);
    self[0] = frames.self[0];
    for (let frame = 1; frame < frameSite.length; frame++) {
      const row = (owner[frame] = rowOfSite[frameSite[frame]] || owner[frameParent[frame]]);
      self[row] += frames.self[frame];
      if (frame < countedUntil[row]) continue;
      total[row] += frames.total[frame];
      countedUntil[row] = frameEnd[frame];
    }
    total[0] = self[0];
    return { self, total };
  }
}
