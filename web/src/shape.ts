import { Columns } from "./data";

export const INLINED = 1;
export const RECURSIVE = 2;

/** The nodes of a flame graph, without weights. The root is 0, and a node comes after its parent. */
export class Shape {
  parent: Int32Array;
  fn: Int32Array;
  readonly firstChild: Int32Array;
  readonly nextSibling: Int32Array;
  /** The node in which each leaf's samples end. */
  readonly leafNode: Int32Array;
  size = 1;

  /** It has room for as many nodes as `flags` has. */
  constructor(
    readonly flags: Int32Array | Uint8Array,
    leaves: number,
  ) {
    [this.parent, this.fn, this.firstChild, this.nextSibling] = [0, 1, 2, 3].map(
      () => new Int32Array(flags.length),
    );
    this.leafNode = new Int32Array(leaves);
  }

  add(parent: number, fn: number): number {
    const node = this.size++;
    this.parent[node] = parent;
    this.fn[node] = fn;
    this.nextSibling[node] = this.firstChild[parent];
    return (this.firstChild[parent] = node);
  }

  /** Gives up the room that is left. */
  trimmed(): Shape {
    [this.parent, this.fn] = [this.parent.subarray(0, this.size), this.fn.subarray(0, this.size)];
    return this;
  }

  /** Whether no path has more than `depth` functions. */
  isWithin(depth: number): boolean {
    const depths = new Uint8Array(this.parent.length);
    return this.parent.every((above, node) => node === 0 || (depths[node] = depths[above] + 1) <= depth);
  }
}

/** Own functions only, and beneath each the library function that its samples left own code through. */
export function withoutLibraries(whole: Shape, { functionOwn, leafVia }: Columns): Shape {
  const flags = new Int32Array(whole.size + leafVia.length);
  const shape = new Shape(flags, leafVia.length);
  const children = new Map<number, number>();
  const descend = (parent: number, fn: number, flag: number) => {
    const key = parent * functionOwn.length + fn;
    let child = children.get(key);
    if (child === undefined) {
      children.set(key, (child = shape.add(parent, fn)));
      flags[child] = flag;
    }
    flags[child] = (flags[child] & flag & INLINED) | ((flags[child] | flag) & RECURSIVE);
    return child;
  };
  const kept = new Int32Array(whole.parent.length);
  for (let node = 1; node < kept.length; node++) {
    const above = kept[whole.parent[node]];
    kept[node] = functionOwn[whole.fn[node]] ? descend(above, whole.fn[node], whole.flags[node]) : above;
  }
  whole.leafNode.forEach((node, leaf) => {
    shape.leafNode[leaf] = leafVia[leaf] === 0 ? kept[node] : descend(kept[node], leafVia[leaf], 0);
  });
  return shape.trimmed();
}
