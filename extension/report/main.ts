/** The page that shows a profile, or the causes of a comparison. */

import { drawComparison } from "./comparison";
import type { Action, Report, Send } from "./messages";
import { drawProfile } from "./profile";

declare function acquireVsCodeApi(): { postMessage(message: Action): void };

const editor = acquireVsCodeApi();
const send: Send = (action, ...at) => {
  editor.postMessage({ action, at });
};

window.addEventListener("message", ({ data }: MessageEvent<Report | undefined>) => {
  if (data?.kind === "profile") {
    document.body.replaceChildren(...drawProfile(data.name, data.profile, send));
  } else if (data?.kind === "comparison") {
    document.body.replaceChildren(...drawComparison(data.name, data.comparison, data.opened, send));
    document.querySelector("details[open]")?.scrollIntoView({ block: "nearest" });
  }
});
send("ready");
