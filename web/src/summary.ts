// How the selected samples divide: the activities, the amount and the legend.

import { button, byId, cssValue, element, fill, setPressed, swatch, titled } from "./dom";
import { amount, describeChange, percent } from "./format";
import { Palette } from "./palette";
import { Search } from "./search";
import { Selection } from "./selection";
import { changeOf, Sides } from "./sides";
import { NO_PLACE, UNZOOMED, Update } from "./state";

function heaviestFirst(weights: Float64Array): number[] {
  return [...weights.keys()].filter((each) => weights[each] > 0).sort((a, b) => weights[b] - weights[a]);
}

/** `selections` are of all activities, whichever is chosen. As in reports, the shares leave idle threads out. */
export function showActivities(selections: Sides<Selection>, chosen: string, update: Update): void {
  const { data, columns } = selections.now.profile;
  const sides = selections.both().map((side) => side.sumBy(columns.leafActivity, data.activities.length));
  const idle = data.activities.indexOf(data.setAside!);
  const idleWeight = sides[0][idle];
  for (const weights of sides) weights[idle] = 0;
  const choice = (activity: string, hint: string, text: string, figure = "") => {
    const choose = () => update({ ...UNZOOMED, ...NO_PLACE, activity: activity === chosen ? "" : activity });
    const made = button("", choose, text, figure && element("b", "", ` ${figure}`));
    setPressed(made, activity === chosen);
    return titled(hint, made);
  };
  const buttons = [...new Set(sides.flatMap(heaviestFirst))].map((index) => {
    const name = data.activities[index];
    const shares = sides.map((weights) =>
      percent(
        weights[index],
        weights.reduce((a, b) => a + b),
      ),
    );
    return choice(
      name,
      "Show only these samples",
      name.replace(/^\[(.*)\]$/, "$1"),
      shares.reverse().join(" → "),
    );
  });
  if (data.setAside) {
    const hint = `Show only the threads that waited for work: ${amount(data, idleWeight)}`;
    buttons.push(
      choice(data.setAside, hint, "idle, set aside"),
      choice("all", "Count idle threads too", "all"),
    );
  }
  const focused = [...byId("activities").children].indexOf(document.activeElement!);
  fill(byId("activities"), buttons);
  buttons[focused]?.focus();
}

export function showStatus(selections: Sides<Selection>, shown: Selection, search?: Search): void {
  const { now, waiting, before } = selections;
  const { data } = now.profile;
  const figures = selections.figures(({ total }) => ({ self: total, total }));
  const matched = search && shown.sumBy(search.leaves, 2)[1];
  fill(byId("status"), [
    before ? describeChange(changeOf(data, figures, "total")) : amount(data, now.total),
    waiting && `, ${percent(waiting.total, now.total)} waiting`,
    search && element("mark", "", search.refusal ?? `${percent(matched!, shown.total)} match`),
  ]);
}

function entry(colour: string, text: string, hint: string, className = ""): HTMLElement {
  return titled(hint, element("span", "", swatch(colour, className), text));
}

function changeEntries({ profile }: Selection, palette: Palette): HTMLElement[] {
  const colour = (before: number, after: number) => palette.ofChange({ before, after, noise: false });
  return [
    entry(colour(1, 9), "more", "Its total grew"),
    entry(colour(9, 1), "less", "Its total shrank"),
    entry(
      palette.muted,
      profile.data.unit === "samples" || profile.data.base?.varianceUnits ? "within noise" : "the same",
      "",
    ),
  ];
}

/** By where the samples fell, so that the runtimes add up to all. */
function runtimeEntries(selection: Selection, palette: Palette): (HTMLElement | false)[] {
  const { profile, total, leaves } = selection;
  const { data, columns, leafFrame, frameSite } = profile;
  const weights = new Float64Array(data.runtimes.length);
  let libraries = 0;
  for (let leaf = 0; leaf < leaves.length; leaf++) {
    const fn = columns.siteFunction[frameSite[leafFrame[leaf]]];
    weights[columns.functionRuntime[fn]] += leaves[leaf];
    if (columns.functionOwn[fn] === 0) libraries += leaves[leaf];
  }
  const runtimes = heaviestFirst(weights);
  const hint = `The share of the ${data.unit} that fell in such code`;
  return [
    ...runtimes.map((each) =>
      entry(palette.runtime(each), `${data.runtimes[each].name} ${percent(weights[each], total)}`, hint),
    ),
    profile.hasOwnCode &&
      entry(
        palette.runtime(runtimes[0] ?? 0, true),
        `not own ${percent(libraries, total)}`,
        `Pale boxes. ${hint}`,
      ),
  ];
}

export function showLegend({ now, waiting, before }: Sides<Selection>, palette: Palette): void {
  const inlines = now.profile.columns.siteInlined.includes(1);
  fill(byId("legend"), [
    ...(before ? changeEntries(now, palette) : runtimeEntries(now, palette)),
    waiting &&
      entry(
        cssValue("--waiting"),
        `waiting ${percent(waiting.total, now.total)}`,
        "Off the CPU: in the lanes, and as a strip under a box",
        "strip",
      ),
    inlines && entry(palette.muted, "inlined", "Compiled into its caller", "inlined"),
  ]);
}
