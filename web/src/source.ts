import { ListingData } from "./data";
import { button, byId, element, fill } from "./dom";
import { count, percent, shareCell, shortName } from "./format";
import { FunctionCosts, Ledger, LineCosts } from "./function_costs";
import { highlight } from "./highlight";
import { FRAME_KINDS, RUNTIMES, runtimeOf } from "./palette";
import { Cost, Selection } from "./profile";
import { Update } from "./state";

const MOST_NEIGHBOURS = 12;
const MOST_CALLEES_OF_A_LINE = 3;
const NO_COST: Cost = { self: 0, total: 0 };

export interface SourceScene {
  selection: Selection;
  fn: number;
  /** 0 for the hottest. */
  line: number;
  instructions: boolean;
  whyNoSource: string;
}

function hottestLine(costs: FunctionCosts, file: number): number {
  const lines = [...(costs.lines.get(file) ?? [])];
  lines.sort(([, a], [, b]) => b.cost.total - a.cost.total || b.cost.self - a.cost.self);
  return lines[0]?.[0] ?? 0;
}

function inlining(inlined: Cost, all: Cost): string {
  return inlined.total === 0 ? "" : inlined.total < all.total ? " partly inlined" : " inlined";
}

function withoutMargin(lines: [number, string][]): Map<number, string> {
  const margin = lines.reduce(
    (least, [, text]) => (text ? Math.min(least, text.search(/\S/)) : least),
    Infinity,
  );
  return new Map(lines.map(([number, text]) => [number, text.slice(margin)]));
}

/** The pane with one function: its callers and callees, and its source with costs. */
export class SourcePane {
  private scene!: SourceScene;
  private costs!: FunctionCosts;

  constructor(private readonly update: Update) {}

  /** Gives the line that it marked. */
  show(scene: SourceScene): number {
    const { selection, fn } = scene;
    const { data, columns } = selection.profile;
    const isSame = this.scene?.selection === selection && this.scene.fn === fn;
    if (!isSame) this.costs = new FunctionCosts(selection, fn);
    this.scene = { ...scene, line: scene.line || hottestLine(this.costs, columns.functionFile[fn]) };
    const listings = data.listings?.filter((listing) => listing.fn === fn) ?? [];
    this.showHead(listings);
    const files = [...this.costs.lines.keys()];
    files.sort((a, b) => Number(b === columns.functionFile[fn]) - Number(a === columns.functionFile[fn]));
    const listingOf = (file: number) => listings.find((listing) => listing.file === file);
    fill(
      byId("source-body"),
      files.flatMap((file) => this.fileRows(file, listingOf(file))),
    );
    this.scrollToMark(isSame);
    return this.scene.line;
  }

  private scrollToMark(onlyIfHidden: boolean): void {
    const pane = byId("source");
    const top = pane.querySelector<HTMLElement>(".chosen")?.offsetTop ?? 0;
    const inSight = top > pane.scrollTop + 20 && top < pane.scrollTop + pane.clientHeight - 20;
    if (!onlyIfHidden || !inSight)
      pane.scrollTop = top < pane.clientHeight * 0.7 ? 0 : top - pane.clientHeight / 2;
  }

  private showHead(listings: ListingData[]): void {
    const { selection, fn, instructions, whyNoSource } = this.scene;
    const { profile, total } = selection;
    const { cost, kinds, callers, callees } = this.costs;
    const calls = profile.columns.functionCalls[fn];
    const tiers = kinds.heaviestFirst().filter(([kind]) => FRAME_KINDS[kind]);
    const facts = [
      RUNTIMES[runtimeOf(profile, fn)].name,
      profile.place(fn),
      `self ${percent(cost.self, total)}`,
      `total ${percent(cost.total, total)}`,
      calls !== 0 && `${count(calls)} calls`,
      ...tiers.map(([kind, part]) => `${FRAME_KINDS[kind]} ${percent(part.total, cost.total)}`),
    ];
    fill(byId("source-name"), [profile.data.functions[fn]]);
    byId("source-name").title = profile.data.functions[fn];
    fill(byId("source-facts"), [facts.filter(Boolean).join(" · ")]);
    fill(byId("callers"), this.neighbours(callers));
    fill(byId("callees"), this.neighbours(callees));
    byId("instructions").hidden = !listings.some((listing) => listing.instructions?.length);
    byId("instructions").setAttribute("aria-pressed", String(instructions));

    let notice = "";
    if (listings.some((listing) => listing.newer)) {
      notice = "This file is newer than the code that ran, so its lines may have moved.";
    } else if (cost.total === 0) {
      notice = "This function has no samples in what is selected.";
    } else if (!listings.some((listing) => listing.lines)) {
      notice =
        profile.columns.functionFile[fn] === 0 ? "The profile has no lines for this function." : whyNoSource;
    }
    fill(byId("source-notice"), [notice]);
  }

  private link(fn: number, cost: Cost, length: number, remark = ""): HTMLElement {
    const { profile, total } = this.scene.selection;
    const name = profile.data.functions[fn];
    const share = element("span", "faint", ` ${percent(cost.total, total)}${remark}`);
    const link = button("link", () => this.update({ fn, line: 0 }), shortName(name, length), share);
    link.title = name;
    return link;
  }

  private neighbours(ledger: Ledger<number>): (HTMLElement | false)[] {
    const all = ledger.heaviestFirst();
    const rest = all.length - MOST_NEIGHBOURS;
    return [
      ...all.slice(0, MOST_NEIGHBOURS).map(([fn, cost]) => this.link(fn, cost, 36)),
      (rest > 0 || all.length === 0) && element("span", "faint", rest > 0 ? `${rest} more` : "none"),
    ];
  }

  private row(className: string, cost: Cost, number: string, ...content: (Node | string)[]): HTMLElement {
    const { total } = this.scene.selection;
    return element(
      "tr",
      className,
      shareCell(cost.self, total, this.costs.cost.total, "self"),
      shareCell(cost.total, total, this.costs.cost.total, "total"),
      element("td", "number faint", number),
      element("td", "code", ...content),
    );
  }

  private fileRows(file: number, listing?: ListingData): HTMLElement[] {
    const { selection, fn, line: marked } = this.scene;
    const path = selection.profile.data.files[file];
    const isOwn = file === selection.profile.columns.functionFile[fn];
    const costs = this.costs.lines.get(file)!;
    const texts = withoutMargin(listing?.lines ?? []);
    const numbers = [...new Set([...texts.keys(), ...costs.keys()])].sort((a, b) => a - b);
    const rows = isOwn ? [] : [this.row("gap", NO_COST, "", `in ${path}`)];
    numbers.forEach((number, i) => {
      if (texts.size > 0 && i > 0 && numbers[i - 1] !== 0 && number > numbers[i - 1] + 1) {
        rows.push(this.row("gap", NO_COST, "⋮"));
      }
      const line = costs.get(number);
      const text = texts.get(number) ?? "";
      const content = number === 0 ? [element("span", "faint", "[no line]")] : highlight(text, path);
      const className = isOwn && number === marked ? "line chosen" : "line";
      const row = this.row(className, line?.cost ?? NO_COST, number === 0 ? "" : String(number), ...content);
      if (isOwn && line)
        row.onclick = () => getSelection()?.isCollapsed && this.update({ fn, line: number }, "replace");
      rows.push(row);
      if (line)
        rows.push(...this.rowsBeneath(number, line, " ".repeat(Math.max(text.search(/\S/), 0) + 2), listing));
    });
    return rows;
  }

  private rowsBeneath(number: number, line: LineCosts, indent: string, listing?: ListingData): HTMLElement[] {
    const rows: HTMLElement[] = [];
    for (const [at, index, text] of (this.scene.instructions && listing?.instructions) || []) {
      if (at !== number) continue;
      const content = `${indent}${String(index).padStart(3)}: ${text}`;
      rows.push(this.row("instruction", this.costs.bytecodes.get(index), "", content));
    }
    const callees = line.callees
      .heaviestFirst()
      .filter(([, cost]) => cost.total * 25 >= this.costs.cost.total);
    const links = callees
      .slice(0, MOST_CALLEES_OF_A_LINE)
      .map(([fn, cost]) => this.link(fn, cost, 44, inlining(line.inlined.get(fn), cost)));
    if (links.length > 0) rows.push(this.row("calls", NO_COST, "", `${indent}↳ `, ...links));
    return rows;
  }
}
