import { Comparison } from "./comparison";
import { Controls, keysOf } from "./controls";
import { PageData, ProfileData, unpack } from "./data";
import { byId, cssValue, element, fill } from "./dom";
import { Flame } from "./flame";
import { FlameTree } from "./flame_tree";
import { count, describeChange, percent } from "./format";
import { showHeader, showLegend } from "./header";
import { Palette } from "./palette";
import { EVERYTHING, Profile, Scope, Selection } from "./profile";
import { aggregate } from "./rows";
import { SourcePane } from "./source";
import { readState, State, Update, writeState } from "./state";
import { Table } from "./table";
import { lanesOf, Timeline } from "./timeline";

/** Works a value out again only when something that it depends on has changed. */
function remembered() {
  const last = new Map<string, { inputs: unknown[]; value: unknown }>();
  return <Value>(name: string, inputs: unknown[], compute: () => Value): Value => {
    if (!last.get(name)?.inputs.every((input, i) => input === inputs[i]))
      last.set(name, { inputs, value: compute() });
    return last.get(name)!.value as Value;
  };
}

/** Text is looked for as it is, and also as a regular expression if it is one. */
function matcher(search: string): (text: string) => boolean {
  const literal = (text: string) => text.toLowerCase().includes(search.toLowerCase());
  try {
    const pattern = new RegExp(search, "i");
    return (text) => pattern.test(text) || literal(text);
  } catch {
    return literal;
  }
}

function hottestFunction(selection: Selection): number {
  const { self } = selection.functions();
  const withSource =
    selection.profile.data.listings?.filter((listing) => listing.lines).map(({ fn }) => fn) ?? [];
  const hottest = (functions: number[]) =>
    functions.reduce((best, fn) => (self[fn] > self[best] ? fn : best), 0);
  const overall = hottest([...self.keys()]);
  // One with source makes the better first sight, if it is nearly as hot.
  return self[hottest(withSource)] * 4 >= self[overall] ? hottest(withSource) : overall;
}

class App {
  private state = readState();
  private readonly remember = remembered();
  private readonly update: Update = (change, history = "push") => {
    this.state = { ...this.state, ...change };
    writeState(this.state, history);
    this.render();
  };
  private readonly flame = new Flame(this.update);
  private readonly table = new Table(this.update);
  private readonly source = new SourcePane(this.update);
  private readonly controls: Controls;
  private readonly timeline?: Timeline;

  constructor(
    private readonly page: PageData,
    private readonly profile: Profile,
    private readonly base?: Profile,
  ) {
    const lanes = base ? undefined : lanesOf(profile);
    this.controls = new Controls(profile, lanes, this.update);
    if (lanes?.length && profile.data.seconds > 0) this.timeline = new Timeline(profile, lanes, this.update);
    onpopstate = () => {
      this.state = readState();
      this.render();
    };
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.render();
  }

  private scope(): Scope {
    const { from, to, thread } = this.base ? EVERYTHING : this.state;
    const state = this.state.state === "running" || this.state.state === "waiting" ? this.state.state : "";
    return this.remember("scope", [from, to, thread, state], () => ({ from, to, thread, state }));
  }

  private compare(scope: Scope): Comparison | undefined {
    if (!this.base || !this.page.base) return undefined;
    const { twins, scale } = this.page.base;
    if (!this.state.older) return new Comparison(new Selection(this.base, scope), twins, scale, false);
    const backwards = new Int32Array(this.base.data.functions.length);
    twins.forEach((twin, fn) => twin !== 0 && (backwards[twin] = fn));
    return new Comparison(new Selection(this.profile, scope), backwards, scale, true);
  }

  render(): void {
    const { state, remember } = this;
    document.documentElement.dataset.theme = state.theme;
    const palette = remember("palette", [cssValue("--dark")], () => new Palette());
    const profile = state.older && this.base ? this.base : this.profile;
    const scope = this.scope();
    const selection = remember("selection", [profile, scope], () => new Selection(profile, scope));
    const comparison = remember("comparison", [selection], () => this.compare(scope));
    const keys = remember("keys", [], () => keysOf(this.profile));
    const key = keys.find((each) => each === state.by) ?? "function";
    this.controls.show(state, key);
    remember("legend", [profile, palette], () => showLegend(profile, palette, comparison !== undefined));
    remember("timeline", [scope, palette], () => this.timeline?.show(scope));
    this.renderFlame(selection, palette, comparison);

    const rows = remember("rows", [selection, key], () => aggregate(selection, key, comparison));
    remember("table", [rows, state.sort, state.search, palette], () => {
      const matches = matcher(state.search);
      const found = state.search ? rows.filter((row) => matches(row.name) || matches(row.place)) : rows;
      this.table.show({ selection, key, rows: found, sort: state.sort, palette });
    });
    this.renderSource(selection, state);
  }

  private renderFlame(selection: Selection, palette: Palette, comparison?: Comparison): void {
    const { state, remember } = this;
    const { data, columns } = selection.profile;
    const tree = remember("tree", [selection, state.invert], () => new FlameTree(selection, state.invert));
    const matches = remember("matches", [data, state.search], () => {
      const test = matcher(state.search);
      return state.search
        ? Uint8Array.from(data.functions, (name, fn) => Number(fn !== 0 && test(name)))
        : undefined;
    });
    const zoom = tree.find(state.zoom.split(".").filter(Boolean).map(Number));
    remember("flame", [zoom, matches, palette], () =>
      this.flame.show({ tree, zoom, palette, matches, comparison }),
    );
    remember("status", [selection, matches], () => {
      const matched =
        matches &&
        selection.tally(
          columns.siteFunction.map((fn) => matches[fn]),
          2,
        ).total[1];
      const amount = comparison
        ? describeChange(comparison.change(selection.total, comparison.other.total))
        : `${count(selection.total)} ${data.unit}`;
      fill(byId("status"), [
        amount,
        matched !== undefined && element("mark", "", `${percent(matched, selection.total)} match`),
      ]);
    });
  }

  private renderSource(selection: Selection, { fn: chosen, line, instructions }: State): void {
    const { data } = selection.profile;
    const fn = chosen > 0 && chosen < data.functions.length ? chosen : hottestFunction(selection);
    const about = this.page.aboutSource;
    const hasSome = data.listings?.some((listing) => listing.lines) || selection.profile === this.base;
    const whyNoSource = hasSome
      ? "The page holds no source for this function."
      : `${about[0].toUpperCase()}${about.slice(1)}.`;
    byId("detail").classList.toggle("empty", fn === 0);
    const marked = this.remember("source", [selection, fn, line, instructions], () =>
      fn === 0 ? 0 : this.source.show({ selection, fn, line, instructions, whyNoSource }),
    );
    this.table.mark({ fn, line: marked });
  }
}

async function start(): Promise<void> {
  const page = JSON.parse(byId("data").textContent!) as PageData;
  const open = async (data: ProfileData) => new Profile(data, await unpack(data));
  showHeader(page);
  new App(page, await open(page.profile), page.base && (await open(page.base.profile))).render();
  document.body.removeAttribute("aria-busy");
}

start().catch((error) =>
  byId("caveats").append(element("li", "warning", `This page cannot be shown: ${error}`)),
);
