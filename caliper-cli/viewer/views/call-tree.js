/** @import { Row } from "viewer/table/types.js" */
/** @import { View } from "viewer/types.js" */
import { get } from "viewer/address.js";
import { menu } from "viewer/controls.js";
import { linkedTable, panel } from "viewer/panels.js";
import { leads } from "viewer/table/links.js";

/** Subtrees below this share start folded. */
const SMALL = 0.01;

/** @type {View} */
export const callTree = {
  applies: () => true,
  render({ run }) {
    const { tree } = run.screens;
    const titles = tree.headings.map(([title]) => title.trim());
    /** @type {Record<string, (row: Row) => boolean>} */
    const folds = {
      "Fold what is below 1%": ({ cells }) => (cells[titles.indexOf("Share")][1] ?? 0) >= SMALL,
      "Unfold all": () => true,
      "Unfold the hot path": ({ cells }) => cells[titles.indexOf("Region")][2] === "strong",
    };
    const [fold, foldMenu] = menu("Folds", "folds", Object.keys(folds));
    const caption = `${tree.title}. The times before Own include callees. The hot path is bold. Sort for a flat ranking.`;
    return [panel("Call tree", caption, [foldMenu], linkedTable(run, tree, {
      startsOpen: folds[fold],
      marked: tree.rows.find(({ link }) => link?.path === get("region")),
      leads: ({ link }) => leads(run, link).filter(({ hash }) => hash !== "#tree"),
    }))];
  },
};
