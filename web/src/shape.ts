import { Columns } from "./data";

export const INLINED = 1;
export const RECURSIVE = 2;

/** The nodes of a flame graph, without weights. The root is 0, and a node comes after its parent. */
export class Shape {
  readonly firstChild: Int32Array;
  readonly nextSibling: Int32Array;

  constructor(
    readonly parent: Int32Array,
    readonly fn: Int32Array,
    readonly flags: Int32Array,
    /** The node in which each leaf's samples end. */
    readonly leafNode: Int32Array,
  ) {
    const firstChild = (this.firstChild = new Int32Array(parent.length));
    const nextSibling = (this.nextSibling = new Int32Array(parent.length));
    for (let node = 1; node < parent.length; node++) {
      nextSibling[node] = firstChild[parent[node]];
      firstChild[parent[node]] = node;
    }
  }

  /** Whether no path has more than `depth` functions. */
  isWithin(depth: number): boolean {
    const depths = new Uint8Array(this.parent.length);
    return this.parent.every((above, node) => node === 0 || (depths[node] = depths[above] + 1) <= depth);
  }
}

/** Own functions only, and beneath each the library function that its samples left own code through. */
export function withoutLibraries(whole: Shape, { functionOwn, leafVia }: Columns): Shape {
  const [parents, functions, flags] = [[0], [0], [0]];
  const children = new Map<number, number>();
  const descend = (parent: number, fn: number, flag: number) => {
    const key = parent * functionOwn.length + fn;
    let child = children.get(key);
    if (child === undefined) {
      children.set(key, (child = parents.push(parent) - 1));
      functions.push(fn);
      flags.push(flag);
    }
    flags[child] = (flags[child] & flag & INLINED) | ((flags[child] | flag) & RECURSIVE);
    return child;
  };
  const kept = new Int32Array(whole.parent.length);
  for (let node = 1; node < kept.length; node++) {
    const above = kept[whole.parent[node]];
    kept[node] = functionOwn[whole.fn[node]] ? descend(above, whole.fn[node], whole.flags[node]) : above;
  }
  const leafNode = whole.leafNode.map((node, leaf) =>
    leafVia[leaf] === 0 ? kept[node] : descend(kept[node], leafVia[leaf], 0),
  );
  return new Shape(Int32Array.from(parents), Int32Array.from(functions), Int32Array.from(flags), leafNode);
}
