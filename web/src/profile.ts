import { Columns, ProfileData } from "./data";

/** Which samples count. */
export interface Scope {
  /** Slices; `to` is not included. */
  from: number;
  to: number;
  /** -1 for all. */
  thread: number;
  state: "" | "running" | "waiting";
}

export const EVERYTHING: Scope = { from: 0, to: Infinity, thread: -1, state: "" };

export interface Cost {
  self: number;
  total: number;
}

export interface Costs {
  self: Float64Array;
  total: Float64Array;
}

export interface Cell {
  thread: number;
  waiting: boolean;
  slice: number;
}

/** Adds each item's self to its own total and to those of its ancestors, which all come before it. */
export function sumUpwards(self: Float64Array, parent: Int32Array): Costs {
  const total = self.slice();
  for (let item = total.length - 1; item > 0; item--) total[parent[item]] += total[item];
  return { self, total };
}

/**
 * Two trees, each with its root at 0: the frames of all stacks, in depth-first order, and the nodes of the
 * flame graph, where frames of one function are merged and recursion is folded.
 */
export class Profile {
  readonly frameParent: Int32Array;
  /** The first frame that is not beneath it. */
  readonly frameEnd: Int32Array;
  readonly frameSite: Int32Array;
  readonly frameNode: Int32Array;
  readonly nodeParent: Int32Array;
  readonly nodeFunction: Int32Array;
  readonly nodeFirstChild: Int32Array;
  readonly nodeNextSibling: Int32Array;

  constructor(
    readonly data: ProfileData,
    readonly columns: Columns,
  ) {
    const { frameRise, frameSite, frameFold, siteFunction } = columns;
    const frames = frameSite.length + 1;
    const nodes = columns.nodeFlags.length;
    const parents = (this.frameParent = new Int32Array(frames));
    const ends = (this.frameEnd = new Int32Array(frames).fill(frames));
    const nodeOf = (this.frameNode = new Int32Array(frames));
    const nodeParent = (this.nodeParent = new Int32Array(nodes));
    const nodeFunction = (this.nodeFunction = new Int32Array(nodes));
    const firstChild = (this.nodeFirstChild = new Int32Array(nodes));
    const nextSibling = (this.nodeNextSibling = new Int32Array(nodes));
    this.frameSite = new Int32Array(frames);
    this.frameSite.set(frameSite, 1);
    for (let frame = 1, nodeCount = 1; frame < frames; frame++) {
      let parent = frame - 1;
      for (let rise = frameRise[frame - 1]; rise > 0; rise--, parent = parents[parent]) ends[parent] = frame;
      parents[frame] = parent;
      const node = (nodeOf[frame] = nodeCount - frameFold[frame - 1]);
      if (node < nodeCount) continue;
      nodeCount++;
      const above = (nodeParent[node] = nodeOf[parent]);
      nodeFunction[node] = siteFunction[frameSite[frame - 1]];
      nextSibling[node] = firstChild[above];
      firstChild[above] = node;
    }
  }

  /** Calls `visit` with each cell and the range of its entries. */
  forEachCell(visit: (cell: Cell, first: number, end: number) => void): void {
    const { cellStep, cellSize } = this.columns;
    const slices = this.data.slices;
    for (let i = 0, id = 0, entry = 0; i < cellStep.length; entry += cellSize[i++]) {
      id += cellStep[i];
      const lane = Math.floor(id / slices);
      visit({ thread: lane >> 1, waiting: (lane & 1) === 1, slice: id % slices }, entry, entry + cellSize[i]);
    }
  }

  /** Where a function is: its file and line, or else its module. */
  place(fn: number, file = this.columns.functionFile[fn], line = this.columns.functionLine[fn]): string {
    if (file === 0) return this.data.labels[this.columns.functionModule[fn]];
    return line === 0 ? this.data.files[file] : `${this.data.files[file]}:${line}`;
  }
}

/** The samples of a profile that are in a scope. */
export class Selection {
  readonly frames: Costs;
  readonly total: number;
  private functionCosts?: Costs;

  constructor(
    readonly profile: Profile,
    scope: Scope,
  ) {
    const { entryStep, entryWeight, leafStep } = profile.columns;
    const leaves = new Float64Array(leafStep.length);
    profile.forEachCell((cell, first, end) => {
      if (cell.slice < scope.from || cell.slice >= scope.to) return;
      if (scope.thread >= 0 && cell.thread !== scope.thread) return;
      if (scope.state !== "" && cell.waiting !== (scope.state === "waiting")) return;
      for (let entry = first, leaf = 0; entry < end; entry++) {
        leaf += entryStep[entry];
        leaves[leaf] += entryWeight[entry];
      }
    });
    const self = new Float64Array(profile.frameSite.length);
    for (let leaf = 0, frame = 0; leaf < leaves.length; leaf++)
      self[(frame += leafStep[leaf])] = leaves[leaf];
    this.frames = sumUpwards(self, profile.frameParent);
    this.total = this.frames.total[0];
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

  functions(): Costs {
    const { columns, data } = this.profile;
    return (this.functionCosts ??= this.tally(columns.siteFunction, data.functions.length));
  }
}
