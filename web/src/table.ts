import { button, byId, element, fill, swatch, titled } from "./dom";
import { Column, figureColumns, largestFirst } from "./figure_columns";
import { count } from "./format";
import { shortName } from "./names";
import { Palette } from "./palette";
import { Place } from "./profile";
import { Key, Row } from "./rows";
import { Selection } from "./selection";
import { History, Update } from "./state";

const ROWS_AT_A_TIME = 30;
const PADDING = 16;
const SWATCH = 16;

const alphabetical = (a: string, b: string) => Number(a > b) - Number(a < b);

const CALLS: Column<Row> = {
  name: "calls",
  title: "calls",
  order: largestFirst(({ calls }) => calls ?? 0),
  cell: ({ calls }) => element("td", "number", !!calls && count(calls)),
};

export interface TableScene {
  selection: Selection;
  key: Key;
  rows: Row[];
  sort: string;
  palette: Palette;
}

export class Table {
  private readonly pane = byId("rows");
  private readonly head = byId("rows-head");
  private readonly body = byId("rows-body");
  private scene!: TableScene;
  private columns: Column<Row>[] = [];
  /** Of the columns, in pixels, and of the pane when they were measured. */
  private widths = new Map<string, number>();
  private paneWidth = 0;
  private chosen?: Place;

  constructor(
    private readonly update: Update,
    private readonly open: (row: Row, history: History) => void,
  ) {
    this.pane.onscroll = () => this.addRowsInSight();
    this.body.onkeydown = (event) => this.press(event);
    new ResizeObserver(() => {
      if (this.scene && this.pane.offsetWidth !== this.paneWidth) this.show(this.scene);
      if (this.scene) this.addRowsInSight();
    }).observe(this.pane);
  }

  show(scene: TableScene): void {
    this.scene = scene;
    this.columns = this.columnsOf(scene);
    const column = this.columns.find(({ name }) => name === scene.sort.replace("-", "")) ?? this.columns[0];
    const reversed = scene.sort === `-${column.name}`;
    const rows = [...scene.rows].sort(reversed ? (a, b) => column.order(b, a) : column.order);
    this.scene = { ...scene, rows };
    fill(
      this.head,
      this.columns.map((each) => this.heading(each, each === column, reversed)),
    );
    const hadFocus = this.body.contains(document.activeElement);
    fill(this.body, []);
    this.paneWidth = this.pane.offsetWidth;
    this.widths = new Map(this.columns.map(({ name }, i) => [name, this.head.children[i].clientWidth]));
    this.addRows();
    if (hadFocus) this.body.querySelector<HTMLElement>(".chosen")?.focus();
    byId("rows-empty").hidden = rows.length > 0;
  }

  /** Marks the rows of what the source pane shows. */
  mark(place: Place | undefined): void {
    this.chosen = place;
    [...this.body.children].forEach((tr, i) =>
      tr.classList.toggle("chosen", this.isChosen(this.scene.rows[i])),
    );
  }

  private isChosen({ place }: Row): boolean {
    if (!place || place.fn !== this.chosen?.fn) return false;
    return (
      this.scene.key === "function" || (place.file === this.chosen.file && place.line === this.chosen.line)
    );
  }

  private columnsOf({ selection, key, rows }: TableScene): Column<Row>[] {
    const self = rows.reduce((most, row) => Math.max(most, row.self), 0);
    const figures: Column<Row>[] = figureColumns(
      selection,
      { self, total: selection.total },
      key !== "wait" && key !== "class",
    );
    if (!selection.profile.data.base && rows.some((row) => row.calls)) figures.push(CALLS);
    if (key === "function" || key === "line")
      return [...figures, this.nameColumn("function"), this.placeColumn()];
    if (key !== "own") return [...figures, this.nameColumn(key)];
    figures[0].title = selection.profile.data.base ? "Δ cost" : "cost";
    figures[0].hint = "In this line and in the libraries beneath it, but not in other own lines";
    const { functions, classes: classNames } = selection.profile.data;
    const vias = rows.some((row) => row.via)
      ? [this.partColumn("via", functions, "mostly in", "The library function that accounts for most of it")]
      : [];
    const classes = rows.some((row) => row.class)
      ? [this.partColumn("class", classNames, "main class", "What it allocates most of")]
      : [];
    // An own line's total is mostly its cost, and the source has it too.
    const shown = selection.profile.data.base ? figures : figures.filter(({ name }) => name !== "total");
    return [...shown, this.nameColumn("function"), this.placeColumn(), ...vias, ...classes];
  }

  private nameColumn(title: string): Column<Row> {
    return {
      name: "name",
      title,
      order: (a, b) => alphabetical(a.name, b.name),
      cell: ({ name, place }) => {
        const dot = title === "function" && place && swatch(this.scene.palette.ofFunction(place.fn));
        const text = shortName(name, this.widths.get("name")! - PADDING - (dot ? SWATCH : 0));
        return titled(name, element("td", "name", dot, text));
      },
    };
  }

  private placeColumn(): Column<Row> {
    const { profile } = this.scene.selection;
    const file = ({ place }: Row) => (place ? profile.label({ ...place, line: 0 }) : "");
    return {
      name: "where",
      title: "where",
      order: (a, b) => alphabetical(file(a), file(b)) || (a.place?.line ?? 0) - (b.place?.line ?? 0),
      cell: ({ place }) =>
        titled(
          place ? profile.path(place) : "",
          element("td", "place", place && element("bdi", "", profile.label(place))),
        ),
    };
  }

  private partColumn(name: "via" | "class", names: string[], title: string, hint: string): Column<Row> {
    const nameOf = ({ [name]: part }: Row) => (part ? names[part] : "");
    return {
      name,
      title,
      hint,
      order: (a, b) => alphabetical(nameOf(a), nameOf(b)),
      cell: (row) =>
        titled(nameOf(row), element("td", "via", shortName(nameOf(row), this.widths.get(name)! - PADDING))),
    };
  }

  private heading({ name, title, hint }: Column<Row>, isSorted: boolean, reversed: boolean): HTMLElement {
    const resort = () => {
      this.update({ sort: isSorted && !reversed ? `-${name}` : name }, "replace");
      this.head.querySelector<HTMLElement>(`.${name} button`)?.focus();
    };
    const heading = titled(hint ?? "", element("th", name, button("", resort, title)));
    const rises = ["name", "where", "via", "class"].includes(name) !== reversed;
    if (isSorted) heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
    return heading;
  }

  private addRowsInSight(): void {
    if (this.pane.scrollHeight - this.pane.scrollTop < 2 * this.pane.clientHeight) this.addRows();
  }

  private addRows(): void {
    const shown = this.body.childElementCount;
    for (const row of this.scene.rows.slice(shown, shown + ROWS_AT_A_TIME)) {
      const tr = element(
        "tr",
        this.isChosen(row) ? "chosen" : "",
        ...this.columns.map(({ cell }) => cell(row)),
      );
      tr.tabIndex = this.body.childElementCount === 0 ? 0 : -1;
      tr.onclick = () => this.open(row, "push");
      this.body.append(tr);
    }
  }

  /** An arrow key opens a row's source, but neither filters nor adds to the history. */
  private press(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    const index = (event.target as HTMLTableRowElement).sectionRowIndex + step;
    const row = this.scene.rows[index];
    if (!row) return;
    event.preventDefault();
    if (index >= this.body.childElementCount) this.addRows();
    (this.body.children[index] as HTMLElement).focus();
    if (step === 0 || row.place) this.open(row, step === 0 ? "push" : "replace");
  }
}
