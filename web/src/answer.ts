import { Place } from "./profile";
import { Row } from "./rows";
import { Selection } from "./selection";
import { changeOf } from "./sides";

/** What the source pane opens on: the line or function of the row that costs, or changed, the most. */
export function answerAmong(rows: Row[], { profile }: Selection, isLines: boolean): Place | undefined {
  const { data, columns } = profile;
  const worth = (row: Row) => {
    const { before, after } = changeOf(data, row, "self");
    // Where nothing is known to be own, one with source makes the better first sight, if it is nearly as hot.
    const hasSource = !isLines && columns.functionNoSource[row.place!.fn] === 0;
    return Math.abs(after - before) * (hasSource ? 4 : 1);
  };
  let [best, most] = [undefined as Place | undefined, -1];
  for (const row of rows) {
    const value = row.place ? worth(row) : -1;
    if (value > most) [best, most] = [row.place, value];
  }
  return best && (isLines ? best : { ...best, line: -1 });
}
