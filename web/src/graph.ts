import { byId, fill } from "./dom";
import { Flame } from "./flame";
import { Box, FlameTree, InvertedTree } from "./flame_tree";
import { count } from "./format";
import { Palette } from "./palette";
import { remembered } from "./remember";
import { Search } from "./search";
import { Selection } from "./selection";
import { Sides } from "./sides";
import { NO_PLACE, State, UNZOOMED, Update } from "./state";

/** A box is worth looking at if it has this part of the width. */
const WIDE_ENOUGH = 0.1;

export interface GraphInputs {
  state: State;
  selections: Sides<Selection>;
  search?: Search;
  palette: Palette;
  /** The function whose source is open. */
  fn: number;
}

/** Decides what the flame graph shows, and where a click, a row or a match takes it. */
export class Graph {
  private readonly remember = remembered();
  private readonly flame: Flame;
  private inputs!: GraphInputs;
  private tree!: FlameTree;
  private matches: number[] = [];

  constructor(private readonly update: Update) {
    this.flame = new Flame({ choose: (box) => this.choose(box), skip: (skip) => update({ skip }) });
    byId("next").onclick = () => this.step(1);
    byId("previous").onclick = () => this.step(-1);
  }

  show(inputs: GraphInputs): void {
    const { state, search, palette, fn } = (this.inputs = inputs);
    const { remember } = this;
    const upright = this.uprightTrees(state.fold);
    const shown = this.shownOf(upright);
    const top = state.invert ? shown.find(state.zoom).nodes[0] : -1;
    const turn = (tree: FlameTree) => (top < 0 ? tree : new InvertedTree(tree, top));
    const trees = remember("trees", [upright, top], () => upright.map(turn));
    const tree = (this.tree = this.shownOf(trees));
    const zoom = tree.find(state.invert ? state.invertedZoom : state.zoom);
    const matches = remember("matches", [tree, search], () => {
      this.matches = search ? this.nodesToStepThrough(search) : [];
      if (!search || search.refusal) return undefined;
      const matched = shown.selection.where((leaf) => search.leaves[leaf] !== 0);
      return { functions: search.functions, tree: turn(new FlameTree(matched, shown.shape)) };
    });
    const target = remember("target", [zoom, matches, state.match, fn], () => this.targetIn(zoom));
    const skip = state.invert ? state.skip : undefined;
    remember("flame", [zoom, matches, target, skip, palette], () =>
      this.flame.show({ trees, zoom, skip, target, palette, matches }),
    );
    byId("steps").hidden = this.matches.length === 0;
    fill(byId("step"), [`${state.match ? `${state.match} of ` : ""}${count(this.matches.length)}`]);
  }

  /** The change that brings the widest box of a function into view. */
  towards(fn: number): Partial<State> {
    const { state } = this.inputs;
    for (const fold of new Set([state.fold, false])) {
      const upright = this.shownOf(this.uprightTrees(fold));
      const tree = state.invert ? new InvertedTree(upright, 0) : upright;
      const node = tree.widestOf(fn);
      if (node) return { ...UNZOOMED, fold, ...this.framing(tree.boxOf(node)) };
    }
    return {};
  }

  private uprightTrees(fold: boolean): Sides<FlameTree> {
    const { selections } = this.inputs;
    const shape = selections.now.profile.shape(fold);
    return this.remember(`upright ${fold}`, [selections], () =>
      selections.map((selection) => new FlameTree(selection, shape)),
    );
  }

  private shownOf(trees: Sides<FlameTree>): FlameTree {
    return (this.inputs.state.older && trees.before) || trees.now;
  }

  /** Inverted, the nodes of one function often end in one box. */
  private nodesToStepThrough({ functions }: Search): number[] {
    const nodes = this.tree.nodesOf((fn) => functions[fn]);
    if (!this.inputs.state.invert) return nodes;
    const seen = new Set<number>();
    return nodes.filter((node) => seen.size < seen.add(this.tree.shape.fn[node]).size);
  }

  private targetIn(zoom: Box): Box | undefined {
    const { state, search, fn } = this.inputs;
    if (state.match === 0 && zoom.fn === fn) return zoom;
    const isFirstMatch = search && !search.functions[fn];
    const node =
      state.match !== 0 || isFirstMatch ? this.matches[Math.max(state.match - 1, 0)] : this.tree.widestOf(fn);
    const box = node ? this.tree.boxOf(node) : undefined;
    return box?.lineage()[zoom.depth] === zoom ? box : undefined;
  }

  private zoomTo(box: Box): Partial<State> {
    return { [this.inputs.state.invert ? "invertedZoom" : "zoom"]: box.path(), skip: 0, match: 0 };
  }

  /** Zooms no further than it must. */
  private framing(box: Box): Partial<State> {
    return this.zoomTo(box.lineage().find(({ total }) => box.total >= total * WIDE_ENOUGH)!);
  }

  private choose(box: Box): void {
    const { invertedZoom, skip } = this.inputs.state;
    const leavesPart = !box.parent && invertedZoom === "" && skip === 0;
    // Some boxes of the folded graph, such as "[libraries]", are in no stack.
    const fn = box.parent && box.tree.selection.profile.columns.siteFunction.includes(box.fn) ? box.fn : -1;
    this.update({ ...this.zoomTo(box), ...(leavesPart && UNZOOMED), ...NO_PLACE, fn });
  }

  private step(by: number): void {
    const { length } = this.matches;
    const last = this.inputs.state.match;
    const match = ((last === 0 && by < 0 ? length - 1 : last - 1 + by + length) % length) + 1;
    const box = this.tree.boxOf(this.matches[match - 1]);
    this.update({ ...this.framing(box), match, ...NO_PLACE, fn: box.fn }, last === 0 ? "push" : "replace");
  }
}
