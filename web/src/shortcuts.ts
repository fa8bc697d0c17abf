// The keys that work anywhere. Each does what a button or a field does.

import { byId } from "./dom";

function click(target: Element | null | undefined): void {
  if (target instanceof HTMLElement && !target.closest("[hidden]")) target.click();
}

function change(field: HTMLInputElement | HTMLSelectElement, value: string): void {
  if (field.hidden) return;
  field.value = value;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type));
}

function toggleWaiting(): void {
  const field = byId<HTMLSelectElement>("state");
  change(field, field.value === "waiting" ? "" : "waiting");
}

function nextMeasure(): void {
  const group = byId("measures");
  click(group.querySelector('[aria-pressed="true"] + *') ?? group.firstElementChild);
}

function escape(): void {
  const restore = document.querySelector(".full .maximise");
  if (!byId("help").hidden) byId("help").hidden = true;
  else if (document.activeElement === byId("search")) {
    change(byId<HTMLInputElement>("search"), "");
    byId("flame").focus();
  } else click(restore ?? byId("reset"));
}

const BUTTONS = {
  i: "invert",
  o: "fold",
  a: "instructions",
  b: "older",
  c: "copy",
  t: "theme",
  n: "next",
  N: "previous",
  "?": "help-button",
};

const ACTIONS = new Map<string, () => unknown>([
  ["/", () => byId("search").focus()],
  ["g", () => byId("flame").focus()],
  ["r", () => byId("rows-body").querySelector("tr")?.focus()],
  ["s", () => byId("source").focus()],
  ["w", toggleWaiting],
  ["e", nextMeasure],
  [
    "m",
    () =>
      click(
        (
          document.querySelector(".full") ??
          document.activeElement?.closest(".panel") ??
          byId("detail")
        ).querySelector(".maximise"),
      ),
  ],
]);
for (const [key, id] of Object.entries(BUTTONS)) ACTIONS.set(key, () => click(byId(id)));
for (let tab = 0; tab < 9; tab++) ACTIONS.set(String(tab + 1), () => click(byId("keys").children[tab]));

export function pressShortcut(event: KeyboardEvent): void {
  if (event.key === "Escape") return escape();
  if (event.key === "Enter" && event.target === byId("search"))
    return click(byId(event.shiftKey ? "previous" : "next"));
  const action = ACTIONS.get(event.key);
  if (!action || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey)
    return;
  event.preventDefault();
  action();
}
