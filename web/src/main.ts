import { answerAmong } from "./answer";
import type { Started } from "./boot";
import { Controls } from "./controls";
import { PageData, unpack } from "./data";
import { byId, cssValue, element, titleCutText } from "./dom";
import { Graph } from "./graph";
import { showHeader } from "./header";
import { Lanes } from "./lanes";
import { Palette } from "./palette";
import { arrangePanes, maximise } from "./panes";
import { Place, Profile } from "./profile";
import { remembered } from "./remember";
import { aggregate, Key, keysOf, Row } from "./rows";
import { Search } from "./search";
import { EVERYTHING, leafTest, Scope, Selection } from "./selection";
import { pressShortcut } from "./shortcuts";
import { Sides, sidesOf } from "./sides";
import { SourcePane } from "./source";
import { History, readState, Update, writeState } from "./state";
import { showActivities, showLegend, showStatus } from "./summary";
import { Table } from "./table";
import { Timeline } from "./timeline";

class App {
  private state = readState();
  private readonly remember = remembered();
  private readonly update: Update = (change, history = "push") => {
    this.state = { ...this.state, ...change };
    writeState(this.state, history);
    this.render();
  };
  private readonly graph = new Graph(this.update);
  private readonly table = new Table(this.update, (row, history) => this.open(row, history));
  private readonly source = new SourcePane(this.update);
  private readonly controls: Controls;
  private readonly timeline?: Timeline;

  constructor(private readonly profile: Profile) {
    this.controls = new Controls(profile, this.update);
    this.chooseMeasure();
    const lanes = this.lanesOf(EVERYTHING).all;
    if (profile.data.seconds > 0) this.timeline = new Timeline(profile.data, this.update);
    arrangePanes(profile, this.timeline ? lanes.length : 0, this.update);
    // The theme is a setting, and no step that Back could undo.
    onpopstate = () => this.update({ ...readState(), theme: this.state.theme }, "replace");
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.render();
    document.onkeydown = pressShortcut;
    document.onmouseover = titleCutText;
  }

  render(): void {
    const { state, remember, profile } = this;
    const keys = this.chooseMeasure();
    document.documentElement.dataset.theme = state.theme;
    maximise(state.full);
    const palette = remember("palette", [cssValue("--dark")], () => new Palette(profile));
    const selections = this.select(state);
    const text = state.search.trim();
    const search = remember("search", [text], () => (text ? new Search(profile, text) : undefined));
    const shown = (state.older && selections.before) || selections.now;
    const firstKey =
      profile.hasOwnCode && this.rowsOf(selections, "own").some((row) => row.place) ? "own" : "function";
    const key = keys.find((each) => each === state.by) ?? (search ? "function" : firstKey);
    const place = this.placeToOpen(selections, firstKey);

    // These come first, since they decide how much room the others have.
    this.controls.show(state, key);
    remember("status", [shown, search], () => showStatus(selections, shown, search));
    remember("legend", [selections, palette], () => showLegend(selections, palette));

    remember("timeline", [selections, palette], () => this.timeline?.show(this.lanesOf(state), state));
    this.graph.show({ state, selections, search, palette, fn: place?.fn ?? -1 });
    const rows = this.rowsOf(selections, key);
    remember("table", [rows, state.sort, search, palette], () => {
      const isFound = (row: Row) =>
        !search || (row.isFound?.(search) ?? (row.place && search.hasPlace(row.place)));
      this.table.show({
        selection: selections.now,
        key,
        rows: rows.filter(isFound),
        sort: state.sort,
        palette,
      });
    });
    byId("detail").classList.toggle("empty", !place);
    const { instructions } = state;
    const marked = remember(
      "source",
      [selections, place?.fn, place?.file, place?.line, instructions],
      () => place && this.source.show({ selections, place, instructions, palette }),
    );
    this.table.mark(marked);
  }

  /** Gives its tabs. */
  private chooseMeasure(): Key[] {
    const { data } = this.profile;
    const measure = data.measures.find(({ event }) => event === this.state.event) ?? data.measures[0];
    return this.remember("measure", [measure], () => {
      showHeader(Object.assign(data, measure));
      const keys = keysOf(this.profile);
      this.controls.offer(keys, this.lanesOf(EVERYTHING).all);
      return keys;
    });
  }

  private select(scope: Scope): Sides<Selection> {
    const { profile, remember } = this;
    const { from, to, thread, state, activity } = scope;
    const within = remember("within", [profile.data.event, from, to, thread], () =>
      Selection.within(profile, scope),
    );
    const of = (only: string) => sidesOf(within.where(leafTest(profile, { ...scope, activity: only })));
    const all = remember("all activities", [within, state, scope.class], () =>
      state || scope.class ? of("all") : sidesOf(within),
    );
    return remember("selections", [all, activity], () => {
      showActivities(all, activity, this.update);
      return activity === "" && !profile.data.setAside ? all : of(activity);
    });
  }

  private lanesOf(scope: Scope): Lanes {
    const inputs = [this.profile.data.event, scope.state, scope.activity, scope.class];
    return this.remember("lanes", inputs, () => new Lanes(this.profile, scope));
  }

  private rowsOf(selections: Sides<Selection>, key: Key): Row[] {
    return this.remember(`${key} rows`, [selections], () => aggregate(selections, key));
  }

  private placeToOpen(selections: Sides<Selection>, key: Key): Place | undefined {
    const { fn, file, line } = this.state;
    const { functions, files } = this.profile.data;
    if (fn > 0 && fn in functions) return { fn, file, line: file in files ? line : -1 };
    const rows = this.rowsOf(selections, key);
    return this.remember("answer", [rows], () => answerAmong(rows, selections.now, key === "own"));
  }

  private open({ place, change }: Row, history: History): void {
    this.update({ ...(place && { ...this.graph.towards(place.fn), ...place }), ...change }, history);
  }
}

try {
  const data = JSON.parse(byId("data").textContent!) as PageData;
  new App(new Profile(data, ...unpack(data, (document.currentScript as Started).tables))).render();
  document.body.removeAttribute("aria-busy");
} catch (error) {
  byId("caveats").append(element("li", "warning", `This page cannot be shown: ${error}`));
}
