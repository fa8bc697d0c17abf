import { button, byId, element, fill } from "./dom";
import { count, describeChange, shareCell, shortName, signed } from "./format";
import { Palette } from "./palette";
import { Selection } from "./profile";
import { Key, Row } from "./rows";
import { State, Update } from "./state";

const ROWS_AT_A_TIME = 60;

type Order = (a: Row, b: Row) => number;
const delta = (row: Row) => (row.change ? row.change.after - row.change.before : 0);
const alphabetical = (a: string, b: string) => Number(a > b) - Number(a < b);
const ORDERS = new Map<string, Order>([
  ["self", (a, b) => b.self - a.self || b.total - a.total],
  ["total", (a, b) => b.total - a.total || b.self - a.self],
  ["change", (a, b) => Math.abs(delta(b)) - Math.abs(delta(a))],
  ["calls", (a, b) => b.calls - a.calls],
  ["name", (a, b) => alphabetical(a.name, b.name)],
  [
    "where",
    (a, b) => alphabetical(a.place.replace(/:\d+$/, ""), b.place.replace(/:\d+$/, "")) || a.line - b.line,
  ],
]);

export interface TableScene {
  selection: Selection;
  key: Key;
  rows: Row[];
  sort: string;
  palette: Palette;
}

export class Table {
  private readonly pane = byId("rows");
  private readonly body = byId("rows-body");
  private scene!: TableScene;
  private columns: string[] = [];
  private most = 0;
  /** About how many fit the column of names. */
  private letters = 0;
  private chosen = { fn: -1, line: 0 };

  constructor(private readonly update: Update) {
    this.pane.onscroll = () => {
      if (this.pane.scrollHeight - this.pane.scrollTop < 2 * this.pane.clientHeight) this.addRows();
    };
    this.body.onkeydown = (event) => {
      const row = event.target as HTMLElement;
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Enter: row };
      const target = next[event.key as keyof typeof next];
      if (!(target instanceof HTMLElement)) return;
      event.preventDefault();
      target.focus();
      target.click();
    };
  }

  show(scene: TableScene): void {
    const { rows, key } = scene;
    const compared = rows.some((row) => row.change);
    const sort = scene.sort || (compared ? "change" : "self");
    const order = ORDERS.get(sort.replace("-", "")) ?? ORDERS.get("self")!;
    this.scene = { ...scene, rows: [...rows].sort(sort.startsWith("-") ? (a, b) => order(b, a) : order) };
    this.most = rows.reduce((most, row) => Math.max(most, row.self), 0);
    this.columns = ["self", "total"];
    if (compared) this.columns.push("change");
    else if (rows.some((row) => row.calls !== 0)) this.columns.push("calls");
    this.columns.push("name");
    if (key === "function" || key === "line") this.columns.push("where");
    fill(
      byId("rows-head"),
      this.columns.map((column) => this.heading(column, sort)),
    );
    fill(this.body, []);
    this.letters = Math.max(24, Math.floor((byId("rows-head").querySelector(".name")!.clientWidth - 32) / 7));
    this.pane.scrollTop = 0;
    this.addRows();
    byId("rows-empty").hidden = rows.length > 0;
  }

  /** Marks the rows of what the source pane shows. */
  mark({ fn, line }: Pick<State, "fn" | "line">): void {
    this.chosen = { fn, line };
    [...this.body.children].forEach((tr, i) =>
      tr.classList.toggle("chosen", this.isChosen(this.scene.rows[i])),
    );
  }

  private isChosen(row: Row): boolean {
    return row.fn === this.chosen.fn && (this.scene.key === "function" || row.line === this.chosen.line);
  }

  private heading(column: string, sort: string): HTMLElement {
    const { key } = this.scene;
    const title = column !== "name" ? column : key === "line" ? "function" : key;
    const resort = () => {
      this.update({ sort: sort === column ? `-${column}` : column }, "replace");
      byId("rows-head").querySelector<HTMLElement>(`.${column} button`)?.focus();
    };
    const heading = element("th", column, button("", resort, title));
    const rises = ["name", "where"].includes(column) !== sort.startsWith("-");
    if (sort.replace("-", "") === column)
      heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
    return heading;
  }

  private addRows(): void {
    const shown = this.body.childElementCount;
    for (const row of this.scene.rows.slice(shown, shown + ROWS_AT_A_TIME)) {
      const tr = element(
        "tr",
        this.isChosen(row) ? "chosen" : "",
        ...this.columns.map((each) => this.cell(row, each)),
      );
      const isInstruction = this.scene.key === "opcode" || this.scene.key === "handler";
      const change = { fn: row.fn, line: row.line, ...(isInstruction && { instructions: true }) };
      tr.tabIndex = this.body.childElementCount === 0 ? 0 : -1;
      if (row.fn !== 0) tr.onclick = () => this.update(change);
      this.body.append(tr);
    }
  }

  private cell(row: Row, column: string): HTMLElement {
    const { selection, palette, key } = this.scene;
    if (column === "self") return shareCell(row.self, selection.total, this.most, "self");
    if (column === "total") return shareCell(row.total, selection.total, selection.total, "total");
    if (column === "calls") return element("td", "number", row.calls !== 0 && count(row.calls));
    if (column === "where") return element("td", "place", element("bdi", "", row.place));
    if (column === "change" && row.change) {
      const tone = row.change.noise || delta(row) === 0 ? "faint" : delta(row) > 0 ? "more" : "less";
      const cell = element("td", `number ${tone}`, `${row.change.noise ? "≈ " : ""}${signed(delta(row))}`);
      cell.title = describeChange(row.change);
      return cell;
    }
    const dot = row.fn !== 0 && (key === "function" || key === "line") && element("i", "swatch");
    if (dot) dot.style.background = palette.ofFunction(selection.profile, row.fn);
    const cell = element("td", "name", dot, shortName(row.name, this.letters));
    cell.title = row.name;
    return cell;
  }
}
