import { element } from "./dom";
import { Column } from "./figure_columns";
import { addressCosts, FunctionCosts, Ledger } from "./function_costs";
import { highlight } from "./highlight";
import { OpenedFunction } from "./opened_function";
import { Place } from "./profile";
import { NO_COST } from "./selection";
import { Figures, Sides } from "./sides";

const MOST_CALLEES_OF_A_LINE = 3;
const ROOM_FOR_A_NAME = 280;

function withoutMargin(lines: [number, string][]): Map<number, string> {
  const margin = lines.reduce(
    (least, [, text]) => (text ? Math.min(least, text.search(/\S/)) : least),
    Infinity,
  );
  return new Map(lines.map(([number, text]) => [number, text.slice(margin)]));
}

/** A function's lines with their costs, and beneath each its instructions and main callees. */
export class SourceRows {
  private readonly addresses?: Sides<Ledger>;

  constructor(
    private readonly opened: OpenedFunction,
    private readonly columns: Column<Figures>[],
    private readonly marked: Place,
    private readonly instructions: boolean,
  ) {
    if (instructions && opened.machineCode.length > 0) this.addresses = opened.selections.map(addressCosts);
  }

  /** The function's own file comes first. */
  all(): HTMLElement[] {
    const { profile, lines, fn } = this.opened;
    const home = profile.columns.functionFile[fn];
    const files = [...new Set(lines.map(({ file }) => file))];
    files.sort((a, b) => Number(b === home) - Number(a === home));
    return files.flatMap((file) => [
      ...(file === home || file === 0
        ? []
        : [this.row("gap", NO_COST, "", `in ${profile.data.files[file]}`)]),
      ...this.fileRows(file),
    ]);
  }

  private row(className: string, figures: Figures, number: string, ...content: (Node | string)[]) {
    const cells = this.columns.map(({ cell }) => cell(figures));
    return element(
      "tr",
      className,
      ...cells,
      element("td", "number faint", number),
      element("td", "code", ...content),
    );
  }

  private fileRows(file: number): HTMLElement[] {
    const { opened, marked } = this;
    const { profile, fn } = opened;
    const listing = opened.listings.find((each) => each.file === file);
    const machineCode = this.addresses && opened.machineCode.find((each) => each.file === file);
    const instructions = (this.instructions && (machineCode ?? listing)?.instructions) || [];
    const sites = new Map(
      opened.lines.filter((each) => each.file === file).map((each) => [each.line, each.site]),
    );
    const texts = withoutMargin(listing?.lines ?? []);
    const numbers = [...new Set([...texts.keys(), ...sites.keys(), ...instructions.map(([line]) => line)])];
    const rows: HTMLElement[] = [];
    numbers
      .sort((a, b) => a - b)
      .forEach((line, i) => {
        if (texts.size > 0 && i > 0 && numbers[i - 1] !== 0 && line > numbers[i - 1] + 1)
          rows.push(this.row("gap", NO_COST, "⋮"));
        const site = sites.get(line) ?? -1;
        const text = texts.get(line) ?? "";
        const content =
          line === 0 ? [element("span", "faint", "[no line]")] : highlight(text, profile.data.files[file]);
        const className = file === marked.file && line === marked.line ? "line chosen" : "line";
        const row = this.row(
          className,
          opened.figures((costs) => costs.lines, site),
          line === 0 ? "" : String(line),
          ...content,
        );
        row.onclick = () => getSelection()?.isCollapsed && opened.update({ fn, file, line });
        const indent = " ".repeat(Math.max(text.search(/\S/), 0) + 2);
        rows.push(row);
        for (const [at, key, instruction] of instructions)
          if (at === line) rows.push(this.instructionRow(key, instruction, indent));
        const links = this.calleesOf(site);
        if (links.length > 0) rows.push(this.row("calls", NO_COST, "", `${indent}↳ `, ...links));
      });
    return rows;
  }

  private instructionRow(key: number, text: string, indent: string): HTMLElement {
    const { addresses, opened } = this;
    if (addresses)
      return this.row(
        "instruction",
        addresses.figures((ledger) => ledger.get(key)),
        "",
        indent + text,
      );
    // An index means nothing in another build.
    const figures = opened.costs.before ? NO_COST : opened.figures((costs) => costs.bytecodes, key);
    return this.row("instruction", figures, "", `${indent}${String(key).padStart(3)}: ${text}`);
  }

  private calleesOf(site: number): HTMLElement[] {
    const { opened } = this;
    const callees = (costs: FunctionCosts) => costs.calls.get(site)?.callees;
    const matters = (fn: number) =>
      opened.costs.both().some((costs) => (callees(costs)?.get(fn).total ?? 0) * 25 > costs.cost.total);
    return opened
      .keys(callees)
      .filter(matters)
      .slice(0, MOST_CALLEES_OF_A_LINE)
      .map((fn) => {
        const figures = opened.figures(callees, fn);
        const inlined = opened.costs.now.calls.get(site)?.inlined.get(fn).total;
        const remark = !inlined ? "" : inlined < figures.total ? " partly inlined" : " inlined";
        return opened.link({ fn }, figures, ROOM_FOR_A_NAME, remark);
      });
  }
}
