import { byId, freshContext, hideTooltip, onResize, showTooltip } from "./dom";
import { layOut, Layout, Placed, ROW } from "./flame_layout";
import { describe, FlameScene, Painter } from "./flame_scene";
import { Box } from "./flame_tree";

/** Rows are laid out only this far beneath those in sight, so that very deep stacks cost nothing. */
const ROWS_AHEAD = 40;
const SLIVER = 0.02;

export interface FlameActions {
  choose(box: Box): void;
  skip(count: number): void;
}

/** The graph's canvas: scrolling, the mouse and the arrow keys. */
export class Flame {
  private readonly pane = byId("flame");
  private readonly canvas = byId<HTMLCanvasElement>("flame-canvas");
  private readonly cursor = byId("flame-cursor");
  private scene!: FlameScene;
  private layout!: Layout;
  private drawnAt = 0;
  /** The box that the arrow keys move from. */
  private focused!: Box;

  constructor(private readonly actions: FlameActions) {
    this.pane.onscroll = () => this.pane.scrollTop !== this.drawnAt && this.draw();
    this.pane.onkeydown = (event) => this.press(event);
    this.pane.onblur = this.canvas.onmouseleave = () => this.point(undefined);
    this.canvas.onmousemove = (event) => this.point(this.placedAt(event), event);
    this.canvas.onclick = (event) => this.click(event);
    onResize(this.pane, this.canvas, () => this.draw());
  }

  show(scene: FlameScene): void {
    const { zoom, target } = scene;
    const last: FlameScene | undefined = this.scene;
    this.scene = scene;
    let top = this.pane.scrollTop;
    // What a zoom is for lies beneath the box, so few of its callers stay in sight.
    if (zoom !== last?.zoom) top = this.topFor((this.focused = zoom));
    if (target && (target !== last?.target || zoom !== last.zoom)) {
      // Rows of nothing but slivers would tell nobody where they are.
      const anchor = target
        .lineage()
        .filter(({ total }) => total >= zoom.total * SLIVER)
        .pop()!;
      if (!this.isInSight(anchor, top, 2)) top = this.topFor(anchor);
    }
    this.point(undefined);
    this.draw(top);
  }

  private topFor(box: Box): number {
    return Math.max(0, box.depth - (this.pane.clientHeight > 9 * ROW ? 2 : 1)) * ROW;
  }

  private isInSight(box: Box, top: number, rowsBeneath: number): boolean {
    return box.depth * ROW >= top && (box.depth + 1 + rowsBeneath) * ROW <= top + this.pane.clientHeight;
  }

  private draw(top = this.pane.scrollTop): void {
    const { clientWidth: width, clientHeight: height } = this.pane;
    const { zoom, skip } = this.scene;
    const lastRow = Math.max(Math.ceil((top + height) / ROW), zoom.depth) + ROWS_AHEAD;
    this.layout = layOut(zoom, width, lastRow, skip);
    const rowsHeight = Math.max(this.layout.rows.length * ROW, height);
    // Scrolled to its end, it starts with a whole row.
    byId("flame-rows").style.height = `${height + Math.ceil((rowsHeight - height) / ROW) * ROW}px`;
    const context = freshContext(this.canvas, width, height);
    if (top !== this.drawnAt) this.pane.scrollTop = top;
    this.drawnAt = top && this.pane.scrollTop;
    new Painter(context, this.scene).paint(this.layout, this.drawnAt, height);
  }

  private rowAt(event: MouseEvent): number {
    return Math.floor((event.offsetY + this.pane.scrollTop) / ROW);
  }

  private placedAt(event: MouseEvent): Placed | undefined {
    const row = this.layout.rows[this.rowAt(event)];
    return row?.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width);
  }

  private click(event: MouseEvent): void {
    const { rest } = this.layout;
    const placed = this.placedAt(event);
    if (placed) this.actions.choose(placed.box);
    else if (rest && this.rowAt(event) === this.scene.zoom.depth + 1) this.actions.skip(rest.skip);
  }

  /** Outlines a box and describes it, beside the mouse or else beneath the box. */
  private point(placed: Placed | undefined, mouse?: MouseEvent): void {
    this.cursor.hidden = !placed;
    if (!placed) return hideTooltip();
    const { box, x, width } = placed;
    this.cursor.style.cssText = `left:${x}px;top:${box.depth * ROW}px;width:${width}px;height:${ROW - 1}px`;
    const outline = this.cursor.getBoundingClientRect();
    showTooltip(mouse?.clientX ?? outline.left, mouse?.clientY ?? outline.top + 6, describe(this.scene, box));
  }

  private press(event: KeyboardEvent): void {
    const { rows, rest } = this.layout;
    const from = this.focused;
    const row = rows[from.depth] ?? [];
    const at = row.findIndex(({ box }) => box === from);
    const moves: Record<string, Box | undefined> = {
      ArrowUp: from.parent,
      ArrowDown: rows[from.depth + 1]?.find(({ box }) => box.parent === from)?.box,
      ArrowLeft: row[at - 1]?.box,
      ArrowRight: row[at + 1]?.box,
    };
    if (event.key === "Enter") return this.actions.choose(from);
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    let to = moves[event.key];
    if (!to && rest && event.key === "ArrowRight" && from.parent === this.scene.zoom) {
      this.actions.skip(rest.skip);
      to = from.parent.children()[rest.skip];
    }
    const shown = (this.focused = to ?? from);
    if (!this.isInSight(shown, this.pane.scrollTop, 0)) this.draw(this.topFor(shown));
    this.point(this.layout.rows[shown.depth]?.find(({ box }) => box === shown));
  }
}
