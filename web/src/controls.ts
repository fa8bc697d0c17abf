import { button, byId, cssValue, fill } from "./dom";
import { Profile } from "./profile";
import { Key, KEYS } from "./rows";
import { State, Update } from "./state";
import { Lane } from "./timeline";

const RESET: Partial<State> = { zoom: "", search: "", from: 0, to: Infinity, thread: -1, state: "" };

/** The keys that make sense for a profile: opcodes and handlers only if it has some. */
export function keysOf({ data, columns }: Profile): Key[] {
  const has = (labels: Int32Array) =>
    labels.some((label) => label !== 0 && !data.labels[label].startsWith("["));
  const offered = {
    function: true,
    line: true,
    opcode: has(columns.siteOpcode),
    handler: has(columns.siteHandler),
  };
  return KEYS.filter((key) => offered[key]);
}

/** The buttons, fields and shortcut keys. */
export class Controls {
  private state!: State;
  private readonly search = byId<HTMLInputElement>("search");
  private readonly thread = byId<HTMLSelectElement>("thread");
  private readonly threadState = byId<HTMLSelectElement>("state");
  private readonly from = byId<HTMLInputElement>("from");
  private readonly to = byId<HTMLInputElement>("to");
  private readonly secondsInSlice: number;
  private readonly slices: number;
  private readonly keys: Key[];

  /** A comparison is of whole profiles, and has no `lanes`. */
  constructor(
    profile: Profile,
    lanes: Lane[] | undefined,
    private readonly update: Update,
  ) {
    const { seconds, slices, threads, wall } = profile.data;
    this.slices = slices;
    this.secondsInSlice = seconds / slices;
    this.keys = keysOf(profile);
    byId("older").hidden = lanes !== undefined;
    byId("range").hidden = !lanes || seconds === 0;
    this.threadState.hidden = !wall;
    this.thread.hidden = !lanes || lanes.length < 2;
    for (const { thread } of lanes ?? []) this.thread.add(new Option(threads[thread], String(thread)));
    fill(
      byId("keys"),
      this.keys.map((by) => button("", () => update({ by, sort: "" }), `${by}s`)),
    );

    this.search.oninput = () => update({ search: this.search.value }, "replace");
    this.thread.onchange = () => update({ thread: Number(this.thread.value) });
    this.threadState.onchange = () => update({ state: this.threadState.value });
    this.from.onchange = () => update({ from: this.sliceIn(this.from) ?? 0 });
    this.to.onchange = () => update({ to: this.sliceIn(this.to) ?? Infinity });
    byId("invert").onclick = () => update({ invert: !this.state.invert, zoom: "" });
    byId("older").onclick = () => update({ older: !this.state.older, zoom: "", fn: -1, line: 0 });
    byId("instructions").onclick = () => update({ instructions: !this.state.instructions }, "replace");
    byId("reset").onclick = () => update(RESET);
    byId("theme").onclick = () => update({ theme: cssValue("--dark") === "1" ? "light" : "dark" }, "replace");
    byId("help-button").onclick = () => (byId("help").hidden = !byId("help").hidden);
    document.onkeydown = (event) => this.press(event);
  }

  show(state: State, key: Key): void {
    this.state = state;
    const time = (slice: number) =>
      String(Number((Math.min(slice, this.slices) * this.secondsInSlice).toFixed(3)));
    if (this.search.value !== state.search) this.search.value = state.search;
    this.thread.value = String(state.thread);
    this.threadState.value = state.state;
    this.from.value = time(state.from);
    this.to.value = time(state.to);
    byId("invert").setAttribute("aria-pressed", String(state.invert));
    byId("older").setAttribute("aria-pressed", String(state.older));
    const isReset = Object.entries(RESET).every(([name, value]) => state[name as keyof State] === value);
    byId<HTMLButtonElement>("reset").disabled = isReset;
    [...byId("keys").children].forEach((tab, i) =>
      tab.setAttribute("aria-pressed", String(this.keys[i] === key)),
    );
  }

  private sliceIn(field: HTMLInputElement): number | undefined {
    return field.valueAsNumber >= 0 ? Math.round(field.valueAsNumber / this.secondsInSlice) : undefined;
  }

  private escape(): void {
    if (!byId("help").hidden) byId("help").hidden = true;
    else if (document.activeElement === this.search) {
      this.update({ search: "" }, "replace");
      byId("flame").focus();
    } else this.update(RESET);
  }

  private press(event: KeyboardEvent): void {
    if (event.key === "Escape") return this.escape();
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const click = (id: string) => () => byId(id).hidden || byId(id).click();
    const actions = new Map<string, () => unknown>([
      ["/", () => this.search.focus()],
      ["g", () => byId("flame").focus()],
      ["r", () => byId("rows-body").querySelector("tr")?.focus()],
      ["s", () => byId("source").focus()],
      ["i", click("invert")],
      ["a", click("instructions")],
      ["b", click("older")],
      ["t", click("theme")],
      ["?", click("help-button")],
    ]);
    this.keys.forEach((by, i) => actions.set(String(i + 1), () => this.update({ by, sort: "" })));
    const action = actions.get(event.key);
    if (!action) return;
    event.preventDefault();
    action();
  }
}
