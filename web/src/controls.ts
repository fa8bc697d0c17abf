import { button, byId, cssValue, fill, setPressed } from "./dom";
import { Lane } from "./lanes";
import { Profile } from "./profile";
import { Key } from "./rows";
import { NO_PLACE, State, UNFILTERED, UNZOOMED, Update } from "./state";
import { timeOf } from "./timeline_painter";

/** The timeline has them all. */
const MOST_LISTED_THREADS = 500;
const TABS: Partial<Record<Key, string>> = { own: "own lines", class: "classes" };

/** The buttons and fields. */
export class Controls {
  private state!: State;
  private keys: Key[] = [];
  private readonly search = byId<HTMLInputElement>("search");
  private readonly thread = byId<HTMLSelectElement>("thread");
  private readonly threadState = byId<HTMLSelectElement>("state");
  private readonly from = byId<HTMLInputElement>("from");
  private readonly to = byId<HTMLInputElement>("to");

  constructor(
    private readonly profile: Profile,
    private readonly update: Update,
  ) {
    const { seconds, waits, base, measures } = profile.data;
    byId("older").hidden = !base;
    byId("fold").hidden = !profile.hasOwnCode;
    byId("range").hidden = seconds === 0;
    for (const wait of waits.slice(1).filter((each) => each !== "idle"))
      this.threadState.add(new Option(`Waiting: ${wait}`, wait));
    byId("measures").hidden = measures.length < 2;
    // The range, the search and the open function stay, to see the same code by another measure.
    const unscoped = { ...UNZOOMED, thread: -1, state: "", activity: "", class: "", sort: "" };
    fill(
      byId("measures"),
      measures.map(({ event, label }) => button("", () => update({ ...unscoped, event }), label)),
    );
    byId("class").onclick = () => update({ class: "" });

    this.search.oninput = () => update({ search: this.search.value, match: 0 }, "replace");
    this.thread.onchange = () => update({ thread: Number(this.thread.value) });
    this.threadState.onchange = () => update({ state: this.threadState.value });
    this.from.onchange = () => update({ from: this.sliceIn(this.from) ?? 0 });
    this.to.onchange = () => update({ to: this.sliceIn(this.to) ?? Infinity });
    const redrawn = { invertedZoom: "", skip: 0, match: 0 };
    byId("invert").onclick = () => update({ ...redrawn, invert: !this.state.invert });
    byId("older").onclick = () => update({ ...redrawn, older: !this.state.older });
    byId("fold").onclick = () => update({ ...redrawn, zoom: "", fold: !this.state.fold });
    byId("instructions").onclick = () => update({ instructions: !this.state.instructions }, "replace");
    byId("reset").onclick = () => update({ ...UNFILTERED, ...NO_PLACE });
    byId("theme").onclick = () => update({ theme: cssValue("--dark") === "1" ? "light" : "dark" }, "replace");
    byId("help-button").onclick = () => (byId("help").hidden = !byId("help").hidden);
  }

  /** What the measure that is shown has to choose from. */
  offer(keys: Key[], lanes: Lane[]): void {
    const { threads, wall } = this.profile.data;
    this.keys = keys;
    this.threadState.hidden = !wall;
    this.thread.hidden = lanes.length < 2;
    this.thread.length = 1;
    for (const { thread } of lanes.slice(0, MOST_LISTED_THREADS))
      this.thread.add(new Option(threads[thread], String(thread)));
    fill(
      byId("keys"),
      keys.map((by) => button("", () => this.update({ by, sort: "" }), TABS[by] ?? `${by}s`)),
    );
  }

  show(state: State, key: Key): void {
    const { data } = this.profile;
    this.state = state;
    if (this.search.value !== state.search) this.search.value = state.search;
    this.thread.value = String(state.thread);
    if (this.thread.selectedIndex < 0)
      this.thread.add(new Option(data.threads[state.thread], String(state.thread), false, true));
    this.threadState.value = state.state;
    if (data.seconds > 0)
      [this.from.value, this.to.value] = [timeOf(data, state.from), timeOf(data, state.to)];
    for (const id of ["invert", "older", "fold", "instructions"] as const) setPressed(byId(id), state[id]);
    const isReset = Object.entries({ ...UNFILTERED, ...NO_PLACE }).every(
      ([name, value]) => state[name as keyof State] === value,
    );
    byId<HTMLButtonElement>("reset").disabled = isReset;
    [...byId("keys").children].forEach((tab, i) => setPressed(tab, this.keys[i] === key));
    [...byId("measures").children].forEach((each, i) =>
      setPressed(each, data.measures[i].event === data.event),
    );
    byId("class").hidden = state.class === "";
    fill(byId("class"), [`only ${state.class} ✕`]);
    byId("about-own").hidden = key !== (this.profile.hasOwnCode ? "own" : "function");
  }

  private sliceIn({ valueAsNumber: time }: HTMLInputElement): number | undefined {
    const { start, seconds, slices } = this.profile.data;
    return time >= 0 ? Math.max(Math.round(((time - start) / seconds) * slices), 0) : undefined;
  }
}
