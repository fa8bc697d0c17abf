// What the graph shows, and how each box of it looks and is described.

import { element } from "./dom";
import { Layout, Placed, ROW } from "./flame_layout";
import { Box, FlameTree } from "./flame_tree";
import { amount, describeChange, joined, percent } from "./format";
import { shortName } from "./names";
import { Palette } from "./palette";
import { NO_COST } from "./selection";
import { changeOf, Figures, Sides } from "./sides";

export interface FlameScene {
  trees: Sides<FlameTree>;
  zoom: Box;
  /** Only in an inverted graph. */
  skip?: number;
  /** The box to outline and to bring into view. */
  target?: Box;
  palette: Palette;
  /** What a search found, and the tree of the samples that hold any of it. */
  matches?: { functions: Uint8Array; tree: FlameTree };
}

function figuresOf({ trees }: FlameScene, box: Box): Figures {
  return trees.figures((tree) => tree.twinOf(box) ?? NO_COST);
}

function nameOf({ parent, fn, tree }: Box): string {
  const { functions } = tree.selection.profile.data;
  return parent ? functions[fn] : tree.top === 0 ? "all" : `all in ${functions[tree.shape.fn[tree.top]]}`;
}

export function describe(scene: FlameScene, box: Box): (HTMLElement | false | undefined)[] {
  const { profile, total } = box.tree.selection;
  const figures = figuresOf(scene, box);
  const traits = joined([
    scene.palette.kindOf(box.fn),
    profile.label(profile.declarationOf(box.fn)),
    box.inlined && "inlined",
    box.recursive && "recursion folded",
  ]);
  const self = box.self === 0 ? "" : `, self ${percent(box.self, total)}`;
  const waiting = figures.waiting?.total ?? 0;
  const matched = scene.matches?.tree.twinOf(box)?.total ?? 0;
  return [
    element("b", "name", nameOf(box)),
    box.parent && element("div", "faint", traits),
    element("div", "", `${percent(box.total, total)} (${amount(profile.data, box.total)})${self}`),
    waiting !== 0 && element("div", "", `${percent(waiting, box.total)} of it waiting`),
    matched !== 0 && element("div", "", `${percent(matched, box.total)} of it matches`),
    figures.before && element("div", "", describeChange(changeOf(profile.data, figures, "total"))),
  ];
}

export class Painter {
  /** The boxes that match, and all beneath them. */
  private readonly covered = new Set<Box | undefined>();

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly scene: FlameScene,
  ) {}

  paint({ rows, rest }: Layout, scrollTop: number, height: number): void {
    const { matches, zoom, palette } = this.scene;
    for (const row of rows.slice(0, Math.ceil((scrollTop + height) / ROW))) {
      for (const placed of row) {
        const { box } = placed;
        if (matches && box.parent && (matches.functions[box.fn] || this.covered.has(box.parent)))
          this.covered.add(box);
        const y = box.depth * ROW - scrollTop;
        if (y <= -2 * ROW) continue;
        this.paintBox(placed, y);
        this.paintSlivers(placed, y + ROW);
      }
    }
    if (!rest) return;
    const y = (zoom.depth + 1) * ROW - scrollTop;
    this.fill(palette.muted, rest.x, y, rest.width);
    this.write(rest.label, rest.x, y, rest.width);
  }

  private fill(colour: string, x: number, y: number, width: number, height = ROW - 1): void {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, width, height);
  }

  private write(text: string, x: number, y: number, width: number): void {
    this.context.fillStyle = this.scene.palette.text;
    this.context.fillText(text, x + 5, y + ROW / 2, width - 7);
  }

  /** The weight of the matches that lie beneath a box that is not one. */
  private matchedBeneath(box: Box): number {
    return this.covered.has(box) ? 0 : (this.scene.matches?.tree.twinOf(box)?.total ?? 0);
  }

  private colourOf(box: Box): string {
    const { palette, matches, trees } = this.scene;
    if (matches?.functions[box.fn] && box.parent) return palette.match;
    if (matches) return this.matchedBeneath(box) > 0 ? palette.aboveMatch : palette.muted;
    const { data } = box.tree.selection.profile;
    if (trees.before) return palette.ofChange(changeOf(data, figuresOf(this.scene, box), "total"));
    return box.parent ? palette.ofFunction(box.fn) : palette.muted;
  }

  private paintBox({ box, x, width: whole }: Placed, y: number): void {
    const { context, scene } = this;
    const { palette, matches, trees, zoom, target } = scene;
    const width = whole > 3 ? whole - 1 : whole;
    context.globalAlpha = box.depth < zoom.depth ? 0.5 : 1;
    this.fill(this.colourOf(box), x, y, width);
    const part = matches ? this.matchedBeneath(box) : (trees.waiting?.twinOf(box)?.total ?? 0);
    const colour = matches ? palette.match : palette.waiting;
    if (part > 0)
      this.fill(colour, x, y + ROW - 4, Math.min(Math.max((width * part) / box.total, 2), width), 3);
    if (box.inlined && width > 6) {
      context.fillStyle = palette.text;
      context.beginPath();
      context.moveTo(x, y);
      context.lineTo(x + 5, y);
      context.lineTo(x, y + 5);
      context.fill();
    }
    const mark = box.recursive ? "↻ " : "";
    const name = width > 28 && shortName(nameOf(box), width - (mark ? 22 : 8));
    if (name) this.write(mark + name, x, y, width);
    context.globalAlpha = 1;
    if (box !== target) return;
    context.strokeStyle = palette.text;
    context.strokeRect(x + 0.5, y + 0.5, Math.max(width - 1, 1), ROW - 2);
  }

  private paintSlivers({ box, slivers, children }: Placed, y: number): void {
    if (!slivers) return;
    const { palette, matches } = this.scene;
    this.fill(palette.muted, slivers.x, y, slivers.width);
    const twin = !this.covered.has(box) && matches?.tree.twinOf(box);
    if (!twin) return;
    const weightOf = (total: number, of: (child: Box) => Box | undefined) =>
      children.reduce((rest, child) => rest - (of(child)?.total ?? 0), total);
    const matched = weightOf(twin.calleeTotal(), (child) => twin.child(child.fn));
    const all = weightOf(box.calleeTotal(), (child) => child);
    if (matched > 0) this.fill(palette.match, slivers.x, y, Math.max((slivers.width * matched) / all, 1));
  }
}
