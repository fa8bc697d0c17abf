import { Comparison } from "./comparison";
import { byId, element, freshContext, hideTooltip, showTooltip } from "./dom";
import { Box, FlameTree } from "./flame_tree";
import { count, describeChange, percent, shortName } from "./format";
import { Palette, RUNTIMES, runtimeOf } from "./palette";
import { Update } from "./state";

const ROW = 19;
const NARROWEST = 0.6;
/** Rows are laid out only this far beneath those in sight, so that very deep stacks cost nothing. */
const ROWS_AHEAD = 40;

export interface FlameScene {
  tree: FlameTree;
  zoom: Box;
  palette: Palette;
  /** By function; absent when nothing is searched for. */
  matches?: Uint8Array;
  comparison?: Comparison;
}

interface Placed {
  box: Box;
  x: number;
  width: number;
  /** Its children that are too narrow to draw. Left blank, they would look like its own time. */
  slivers?: { x: number; width: number };
}

export class Flame {
  private readonly pane = byId("flame");
  private readonly canvas = byId<HTMLCanvasElement>("flame-canvas");
  private readonly cursor = byId("flame-cursor");
  private scene!: FlameScene;
  private rows: Placed[][] = [];
  /** The box that the arrow keys move from. */
  private focused?: Box;

  constructor(private readonly update: Update) {
    this.pane.onscroll = () => this.draw();
    this.pane.onkeydown = (event) => this.press(event);
    this.pane.onblur = this.canvas.onmouseleave = () => this.point(undefined);
    this.canvas.onmousemove = (event) => this.point(this.placedAt(event), event);
    this.canvas.onclick = (event) => this.choose(this.placedAt(event)?.box);
    new ResizeObserver(() => this.resized()).observe(this.pane);
  }

  show(scene: FlameScene): void {
    const moved = scene.zoom !== this.scene?.zoom;
    if (!this.scene) this.giveUpUnusedRoom(scene.tree);
    this.scene = scene;
    if (moved) this.focused = scene.zoom;
    this.point(undefined);
    this.draw();
    if (moved) this.reveal(scene.zoom, 4);
  }

  /** Shallow stacks, such as those of an exact count, leave the room to the table and the source. */
  private giveUpUnusedRoom(tree: FlameTree): void {
    const parents = tree.selection.profile.nodeParent;
    const depths = new Int32Array(parents.length);
    let deepest = 1;
    for (let node = 1; node < parents.length; node++) {
      deepest = Math.max(deepest, (depths[node] = depths[parents[node]] + 1));
      if ((deepest + 1) * ROW > innerHeight / 3) return;
    }
    byId("graph").style.height =
      `${byId("graph").offsetHeight - this.pane.clientHeight + (deepest + 1) * ROW}px`;
  }

  private resized(): void {
    const { clientWidth, clientHeight } = this.pane;
    const changed = clientWidth !== this.canvas.clientWidth || clientHeight !== this.canvas.clientHeight;
    if (this.scene && changed) this.draw();
  }

  private reveal(box: Box, rowsBeneath: number): void {
    const { scrollTop, clientHeight } = this.pane;
    const least = (box.depth + 1 + rowsBeneath) * ROW - clientHeight;
    const wanted = Math.max(0, Math.min(Math.max(scrollTop, least), (box.depth - 1) * ROW));
    if (wanted === scrollTop) return;
    this.pane.scrollTop = wanted;
    this.draw();
  }

  private layOut(width: number, lastRow: number): void {
    const { zoom } = this.scene;
    const rows: Placed[][] = (this.rows = []);
    for (let box: Box | undefined = zoom; box; box = box.parent) rows.push([{ box, x: 0, width }]);
    rows.reverse();
    const scale = width / zoom.total;
    while (rows.length <= lastRow) {
      const row: Placed[] = [];
      for (const parent of rows[rows.length - 1]) {
        let x = parent.x;
        for (const box of parent.box.children()) {
          if (box.total * scale < NARROWEST) break;
          row.push({ box, x, width: box.total * scale });
          x += box.total * scale;
        }
        parent.slivers = { x, width: parent.x + parent.box.calleeTotal() * scale - x };
      }
      if (row.length === 0) break;
      rows.push(row);
    }
  }

  private draw(): void {
    const { clientWidth: width, clientHeight: height, scrollTop } = this.pane;
    const firstRow = Math.floor(scrollTop / ROW);
    const lastRow = Math.ceil((scrollTop + height) / ROW);
    this.layOut(width, Math.max(lastRow, this.scene.zoom.depth) + ROWS_AHEAD);
    byId("flame-rows").style.height = `${Math.max(this.rows.length * ROW, height)}px`;
    const context = freshContext(this.canvas, width, height);
    const letterWidth = context.measureText("parse_tokenList").width / 15;
    for (const row of this.rows.slice(Math.max(firstRow - 1, 0), lastRow)) {
      for (const placed of row)
        this.drawBox(context, placed, placed.box.depth * ROW - scrollTop, letterWidth);
    }
  }

  private colourOf(box: Box): string {
    const { tree, palette, matches, comparison } = this.scene;
    if (matches) return matches[box.fn] ? palette.match : palette.muted;
    if (comparison) return palette.ofChange(comparison.ofBox(box, tree.inverted));
    return box.parent ? palette.ofFunction(tree.selection.profile, box.fn, box.inlined) : palette.muted;
  }

  private drawBox(context: CanvasRenderingContext2D, placed: Placed, y: number, letterWidth: number): void {
    const { box, x } = placed;
    const width = placed.width > 3 ? placed.width - 1 : placed.width;
    if (placed.slivers) {
      context.globalAlpha = 1;
      context.fillStyle = this.scene.palette.muted;
      context.fillRect(placed.slivers.x, y + ROW, placed.slivers.width, ROW - 1);
    }
    context.globalAlpha = box.depth < this.scene.zoom.depth ? 0.5 : 1;
    context.fillStyle = this.colourOf(box);
    context.fillRect(x, y, width, ROW - 1);
    context.fillStyle = this.scene.palette.text;
    if (box.inlined && width > 6) {
      context.beginPath();
      context.moveTo(x, y);
      context.lineTo(x + 5, y);
      context.lineTo(x, y + 5);
      context.fill();
    }
    const mark = box.recursive ? "↻ " : "";
    const letters = Math.floor((width - 9) / letterWidth) - mark.length;
    if (letters >= 3)
      context.fillText(mark + shortName(this.nameOf(box), letters), x + 6, y + ROW / 2, width - 8);
  }

  private nameOf(box: Box): string {
    return box.parent ? this.scene.tree.selection.profile.data.functions[box.fn] : "all";
  }

  private placedAt(event: MouseEvent): Placed | undefined {
    const row = this.rows[Math.floor((event.offsetY + this.pane.scrollTop) / ROW)];
    return row?.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width);
  }

  private choose(box: Box | undefined): void {
    if (box) this.update({ zoom: box.path().join("."), fn: box.parent ? box.fn : -1, line: 0 });
  }

  /** Outlines a box and describes it, beside the mouse or else beneath the box. */
  private point(placed: Placed | undefined, mouse?: MouseEvent): void {
    this.cursor.hidden = !placed;
    this.canvas.style.cursor = placed ? "pointer" : "";
    if (!placed) return hideTooltip();
    const { box, x, width } = placed;
    this.cursor.style.cssText = `left:${x}px;top:${box.depth * ROW}px;width:${width}px;height:${ROW - 1}px`;
    const outline = this.cursor.getBoundingClientRect();
    showTooltip(mouse?.clientX ?? outline.left, mouse?.clientY ?? outline.top + 6, this.describe(box));
  }

  private describe(box: Box): (HTMLElement | undefined)[] {
    const { tree, comparison } = this.scene;
    const { profile, total } = tree.selection;
    const traits = [
      RUNTIMES[runtimeOf(profile, box.fn)].name,
      profile.place(box.fn),
      box.inlined && "inlined",
      box.recursive && "recursion folded",
    ];
    const self = box.self === 0 ? "" : `, self ${percent(box.self, total)}`;
    return [
      element("b", "name", this.nameOf(box)),
      box.parent && element("div", "faint", traits.filter(Boolean).join(" · ")),
      element("div", "", `${percent(box.total, total)} (${count(box.total)} ${profile.data.unit})${self}`),
      comparison && element("div", "", describeChange(comparison.ofBox(box, tree.inverted))),
    ];
  }

  private press(event: KeyboardEvent): void {
    const from = this.focused ?? this.scene.zoom;
    const row = this.rows[from.depth] ?? [];
    const at = row.findIndex(({ box }) => box === from);
    const moves: Record<string, Box | undefined> = {
      ArrowUp: from.parent,
      ArrowDown: this.rows[from.depth + 1]?.find(({ box }) => box.parent === from)?.box,
      ArrowLeft: row[at - 1]?.box,
      ArrowRight: row[at + 1]?.box,
    };
    if (event.key === "Enter") return this.choose(from);
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    const to = (this.focused = moves[event.key] ?? from);
    this.reveal(to, 1);
    this.point(this.rows[to.depth]?.find(({ box }) => box === to));
  }
}
