import { Costs, Selection, sumUpwards } from "./profile";

const INLINED = 1;
const RECURSIVE = 2;

/** A box of the flame graph. Its children are made when first asked for, since most are never seen. */
export class Box {
  self = 0;
  total = 0;
  inlined = true;
  recursive = false;
  readonly depth: number;
  /** The profile's nodes that it stands for; when inverted, with the weight that came through each. */
  readonly nodes: number[] = [];
  readonly weights: number[] = [];
  private made?: { heaviestFirst: Box[]; byFunction: Map<number, Box>; total: number };

  constructor(
    private readonly tree: FlameTree,
    readonly parent: Box | undefined,
    readonly fn: number,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  children(): Box[] {
    return this.expand().heaviestFirst;
  }

  child(fn: number): Box | undefined {
    return this.expand().byFunction.get(fn);
  }

  calleeTotal(): number {
    return this.expand().total;
  }

  /** The functions from the root down to it. */
  path(): number[] {
    const path = this.parent ? [this.fn] : [];
    for (let box = this.parent; box?.parent; box = box.parent) path.push(box.fn);
    return path.reverse();
  }

  private expand() {
    if (this.made) return this.made;
    const byFunction = this.tree.childrenOf(this);
    const heaviestFirst = [...byFunction.values()].sort((a, b) => b.total - a.total || a.fn - b.fn);
    const total = heaviestFirst.reduce((sum, child) => sum + child.total, 0);
    return (this.made = { heaviestFirst, byFunction, total });
  }
}

export class FlameTree {
  readonly root = new Box(this, undefined, 0);
  private readonly costs: Costs;

  /** An inverted tree runs from where the samples fell to the callers. */
  constructor(
    readonly selection: Selection,
    readonly inverted: boolean,
  ) {
    const { frameNode, nodeParent } = selection.profile;
    const frameSelf = selection.frames.self;
    const self = new Float64Array(nodeParent.length);
    for (let frame = 0; frame < frameNode.length; frame++) self[frameNode[frame]] += frameSelf[frame];
    this.costs = sumUpwards(self, nodeParent);
    this.root.total = selection.total;
    this.root.inlined = false;
    this.root.nodes.push(0);
  }

  /** The box at the end of `path`, or the last one on the way that exists. */
  find(path: number[]): Box {
    let box = this.root;
    for (const fn of path) {
      const child = box.child(fn);
      if (!child) break;
      box = child;
    }
    return box;
  }

  childrenOf(parent: Box): Map<number, Box> {
    const { nodeFunction, nodeParent, nodeFirstChild, nodeNextSibling, columns } = this.selection.profile;
    const { self, total } = this.costs;
    const children = new Map<number, Box>();
    const add = (node: number, weight: number, own: number) => {
      if (weight <= 0) return;
      let box = children.get(nodeFunction[node]);
      if (!box) children.set(nodeFunction[node], (box = new Box(this, parent, nodeFunction[node])));
      box.total += weight;
      box.self += own;
      box.inlined &&= (columns.nodeFlags[node] & INLINED) !== 0;
      box.recursive ||= (columns.nodeFlags[node] & RECURSIVE) !== 0;
      box.nodes.push(node);
      box.weights.push(weight);
    };
    if (!this.inverted) {
      for (let node = nodeFirstChild[parent.nodes[0]]; node !== 0; node = nodeNextSibling[node]) {
        add(node, total[node], self[node]);
      }
    } else if (parent === this.root) {
      for (let node = 1; node < self.length; node++) add(node, self[node], self[node]);
    } else {
      parent.nodes.forEach(
        (node, i) => nodeParent[node] !== 0 && add(nodeParent[node], parent.weights[i], 0),
      );
    }
    return children;
  }
}
