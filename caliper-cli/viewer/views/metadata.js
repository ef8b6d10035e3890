/** @import { View } from "viewer/types.js" */
import { panel } from "viewer/controls.js";
import { html } from "viewer/dom.js";

/** @type {View} */
export const metadata = {
  applies: ({ run }) => Object.keys(run.metadata).length > 0,
  render({ run }) {
    const entries = Object.entries(run.metadata).flatMap(([key, value]) => [html("dt", {}, key), html("dd", {}, value)]);
    return panel("Metadata", run.summary.file, [], html("dl", { class: "findings" }, entries));
  },
};
