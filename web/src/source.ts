import { byId, element, fill, titled } from "./dom";
import { figureColumns } from "./figure_columns";
import { OpenedFunction } from "./opened_function";
import { Palette } from "./palette";
import { Place } from "./profile";
import { Selection } from "./selection";
import { Sides } from "./sides";
import { copyPlace, showSourceHead } from "./source_head";
import { SourceRows } from "./source_rows";
import { Update } from "./state";

export interface SourceScene {
  selections: Sides<Selection>;
  /** With line -1, the costliest is marked. */
  place: Place;
  instructions: boolean;
  palette: Palette;
}

/** The pane with one function: its callers and callees, and its source with costs. */
export class SourcePane {
  private readonly pane = byId("source");
  private opened?: OpenedFunction;

  constructor(private readonly update: Update) {
    byId("copy").onclick = copyPlace;
  }

  /** Gives the line that it marked. */
  show({ selections, place, instructions, palette }: SourceScene): Place {
    const { fn } = place;
    const isSame = this.opened?.selections === selections && this.opened.fn === fn;
    const opened = (this.opened = isSame ? this.opened! : new OpenedFunction(selections, fn, this.update));
    const marked = place.line >= 0 ? place : (opened.lines[0] ?? opened.profile.declarationOf(fn));
    showSourceHead(opened, marked, palette, instructions);
    const { total } = opened.costs.now.cost;
    // A line allocates little by itself, and much through the library.
    const counted = opened.profile.data.unit === "bytes" ? "total" : "self";
    const columns = figureColumns(selections.now, { self: total, total }, true, counted);
    fill(byId("source-head"), [
      ...columns.map(({ name, title, hint }) => titled(hint ?? "", element("th", name, title))),
      element("th", "at", "line"),
      element("th", "code"),
    ]);
    fill(byId("source-body"), new SourceRows(opened, columns, marked, instructions).all());
    this.scrollToMark(isSame);
    return marked;
  }

  private scrollToMark(onlyIfHidden: boolean): void {
    const { pane } = this;
    const top = pane.querySelector<HTMLElement>(".chosen")?.offsetTop ?? 0;
    const inSight = top > pane.scrollTop + 20 && top < pane.scrollTop + pane.clientHeight - 20;
    if (!onlyIfHidden || !inSight)
      pane.scrollTop = top < pane.clientHeight * 0.7 ? 0 : top - pane.clientHeight / 2;
  }
}
