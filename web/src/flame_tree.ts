import { Costs, Selection, sumUpwards } from "./selection";
import { INLINED, RECURSIVE, Shape } from "./shape";

/** A box of the flame graph. Its children are made when first asked for, since most are never seen. */
export class Box {
  self = 0;
  total = 0;
  inlined = true;
  recursive = false;
  readonly depth: number;
  /** The shape's nodes that it stands for; when inverted, with the weight that came through each. */
  readonly nodes: number[] = [];
  readonly weights: number[] = [];
  private made?: { heaviestFirst: Box[]; byFunction: Map<number, Box>; total: number };

  constructor(
    readonly tree: FlameTree,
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

  /** The boxes from the root down to it. */
  lineage(): Box[] {
    const boxes: Box[] = [this];
    for (let box = this.parent; box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** As the state holds it. */
  path(): string {
    return this.lineage()
      .slice(1)
      .map(({ fn }) => fn)
      .join(".");
  }

  private expand() {
    if (this.made) return this.made;
    const byFunction = this.tree.childrenOf(this);
    const heaviestFirst = [...byFunction.values()].sort((a, b) => b.total - a.total || a.fn - b.fn);
    const total = heaviestFirst.reduce((sum, child) => sum + child.total, 0);
    return (this.made = { heaviestFirst, byFunction, total });
  }
}

/** Runs from the roots of the stacks to their callees. */
export class FlameTree {
  readonly root = new Box(this, undefined, 0);
  private readonly twins = new WeakMap<Box, Box | undefined>();

  constructor(
    readonly selection: Selection,
    readonly shape: Shape,
    readonly costs: Costs = sumUpwards(selection.sumBy(shape.leafNode, shape.parent.length), shape.parent),
    /** The node that the root stands for. */
    readonly top = 0,
  ) {
    this.root.total = costs.total[top];
    this.root.inlined = false;
    this.root.nodes.push(top);
  }

  /** The box at the end of `path`, or the last one on the way that exists. */
  find(path: string | number[]): Box {
    let box = this.root;
    for (const fn of typeof path === "string" ? path.split(".").filter(Boolean) : path) {
      const child = box.child(Number(fn));
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** Its box for one of another tree of the same shape. */
  twinOf(box: Box): Box | undefined {
    if (box.tree === this) return box;
    const unknown: Box[] = [];
    let known = box;
    for (; known.parent && !this.twins.has(known); known = known.parent) unknown.push(known);
    let twin = known.parent ? this.twins.get(known) : this.root;
    for (const each of unknown.reverse()) this.twins.set(each, (twin = twin?.child(each.fn)));
    return twin;
  }

  /** The nodes of some functions that lie beneath no other of them, the heaviest first. */
  nodesOf(isWanted: (fn: number) => unknown): number[] {
    const { parent, fn } = this.shape;
    const { total } = this.costs;
    const nodes: number[] = [];
    const isOpen = new Uint8Array(parent.length);
    isOpen[this.top] = 1;
    for (let node = this.top + 1; node < parent.length; node++) {
      if (!isOpen[parent[node]] || total[node] === 0) continue;
      if (isWanted(fn[node])) nodes.push(node);
      else isOpen[node] = 1;
    }
    return nodes.sort((a, b) => total[b] - total[a]);
  }

  /** The heaviest node of one function, or 0. Asked at every click, so it is one plain loop. */
  widestOf(wanted: number): number {
    if (this.top !== 0) return this.nodesOf((fn) => fn === wanted)[0] ?? 0;
    const [{ fn }, { total }] = [this.shape, this.costs];
    let [widest, most] = [0, 0];
    for (let node = fn.indexOf(wanted, 1); node > 0; node = fn.indexOf(wanted, node + 1))
      if (total[node] > most) [widest, most] = [node, total[node]];
    return widest;
  }

  boxOf(node: number): Box {
    return this.find(this.callers(node).reverse());
  }

  childrenOf(parent: Box): Map<number, Box> {
    const children = new Map<number, Box>();
    this.forEachChild(parent, (node, weight, self) => {
      if (weight <= 0) return;
      const [fn, flags] = [this.shape.fn[node], this.shape.flags[node]];
      let box = children.get(fn);
      if (!box) children.set(fn, (box = new Box(this, parent, fn)));
      box.total += weight;
      box.self += self;
      box.inlined &&= (flags & INLINED) !== 0;
      box.recursive ||= (flags & RECURSIVE) !== 0;
      box.nodes.push(node);
      box.weights.push(weight);
    });
    return children;
  }

  protected forEachChild(parent: Box, add: (node: number, weight: number, self: number) => void): void {
    for (const node of this.calleesOf(parent.nodes[0]))
      add(node, this.costs.total[node], this.costs.self[node]);
  }

  protected calleesOf(parent: number): number[] {
    const { firstChild, nextSibling } = this.shape;
    const nodes: number[] = [];
    for (let node = firstChild[parent]; node !== 0; node = nextSibling[node]) nodes.push(node);
    return nodes;
  }

  /** The functions from a node up to the root. */
  protected callers(node: number): number[] {
    const functions: number[] = [];
    for (; node !== 0; node = this.shape.parent[node]) functions.push(this.shape.fn[node]);
    return functions;
  }
}

/** What lies beneath one node of a tree, from where the samples fell to the callers. */
export class InvertedTree extends FlameTree {
  constructor({ selection, shape, costs }: FlameTree, top: number) {
    super(selection, shape, costs, top);
  }

  /** The box that leads to it from its heaviest callees. */
  boxOf(node: number): Box {
    const { self, total } = this.costs;
    const beyond = this.callers(node).length - 1;
    for (let heaviest = node; self[node] === 0; node = heaviest)
      heaviest = this.calleesOf(node).reduce((a, b) => (total[b] > total[a] ? b : a));
    const path = this.callers(node);
    return this.find(path.slice(0, path.length - beyond));
  }

  protected forEachChild(parent: Box, add: (node: number, weight: number, self: number) => void): void {
    const above = this.shape.parent;
    if (parent.parent) {
      parent.nodes.forEach(
        (node, i) => node !== this.top && above[node] !== 0 && add(above[node], parent.weights[i], 0),
      );
      return;
    }
    const { self } = this.costs;
    const isInside = new Uint8Array(above.length);
    isInside[this.top] = 1;
    for (let node = Math.max(this.top, 1); node < above.length; node++)
      if ((isInside[node] ||= isInside[above[node]])) add(node, self[node], self[node]);
  }
}
