import { Box, FlameTree } from "./flame_tree";
import { Selection } from "./profile";

export interface Change {
  before: number;
  after: number;
  /** Chance explains it, by the same rule as in `hotline diff`. */
  noise: boolean;
}

/** Sets the profile that is shown against the other one, whichever of them is the older. */
export class Comparison {
  private tree?: FlameTree;
  private readonly twinBoxes = new WeakMap<Box, Box | undefined>();

  /** `twins` gives the other's number of each function that is shown; `scale` applies to the older. */
  constructor(
    readonly other: Selection,
    readonly twins: ArrayLike<number>,
    private readonly scale: number,
    private readonly showsOlder: boolean,
  ) {}

  change(shown: number, other: number): Change {
    const [older, after] = this.showsOlder ? [shown, other] : [other, shown];
    const before = older * this.scale;
    const sampled = this.other.profile.data.unit === "samples";
    const noise = sampled && Math.abs(after - before) < 3 * Math.sqrt(after + before * this.scale);
    return { before, after, noise };
  }

  ofBox(box: Box, inverted: boolean): Change {
    if (this.tree?.inverted !== inverted) this.tree = new FlameTree(this.other, inverted);
    const unknown: Box[] = [];
    let known = box;
    for (; known.parent && !this.twinBoxes.has(known); known = known.parent) unknown.push(known);
    let twin = known.parent ? this.twinBoxes.get(known) : this.tree.root;
    for (const each of unknown.reverse()) this.twinBoxes.set(each, (twin = twin?.child(this.twins[each.fn])));
    return this.change(box.total, twin?.total ?? 0);
  }
}
