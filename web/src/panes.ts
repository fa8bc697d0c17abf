import { byId, setPressed } from "./dom";
import { ROW } from "./flame_layout";
import { Profile } from "./profile";
import { Update } from "./state";
import { AXIS, LANE } from "./timeline_painter";

const PANES = ["threads", "graph", "table", "detail"];
const KEY_STEP = 40;

/** Sets one of the lengths that page.css lays the panes out by. It also keeps them within bounds. */
function resize(pane: string, pixels: number): void {
  byId("panes").style.setProperty(`--${pane}`, `${Math.round(pixels)}px`);
}

/** A splitter lies after the pane that it controls. */
function connectSplitter(splitter: HTMLElement): void {
  const pane = byId(splitter.getAttribute("aria-controls")!);
  const isUpright = splitter.getAttribute("aria-orientation") === "vertical";
  const keys = isUpright ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"];
  splitter.onpointerdown = (event) => splitter.setPointerCapture(event.pointerId);
  splitter.onpointermove = ({ pointerId, clientX, clientY }) => {
    const { left, top } = pane.getBoundingClientRect();
    if (splitter.hasPointerCapture(pointerId))
      resize(pane.id, (isUpright ? clientX - left : clientY - top) - 4);
  };
  splitter.onkeydown = (event) => {
    if (!keys.includes(event.key)) return;
    event.preventDefault();
    resize(
      pane.id,
      (isUpright ? pane.offsetWidth : pane.offsetHeight) + (event.key === keys[0] ? -KEY_STEP : KEY_STEP),
    );
  };
}

/** Gives the panes their first sizes, and lets them be resized and maximised. */
export function arrangePanes(profile: Profile, lanes: number, update: Update): void {
  byId("panes").classList.toggle("timed", lanes > 0);
  resize("threads", AXIS + Math.min(lanes, innerHeight < 760 ? 3 : 4) * LANE + 3);
  // Shallow stacks, such as those of an exact count, leave the room to the table and the source.
  if (profile.shape(false).isWithin(4)) resize("graph", 74 + (profile.flat ? 2 : 5) * ROW);
  document.querySelectorAll<HTMLElement>(".splitter").forEach(connectSplitter);
  for (const id of PANES) {
    const button = byId(id).querySelector<HTMLElement>(".maximise")!;
    button.onclick = () => update({ full: byId(id).classList.contains("full") ? "" : id });
  }
}

export function maximise(full: string): void {
  for (const id of PANES) {
    byId(id).classList.toggle("full", id === full);
    setPressed(byId(id).querySelector(".maximise")!, id === full);
  }
}
