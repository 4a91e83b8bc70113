// Learns a scenario from trace files, puts it in the editor, and shows the system.

import { openFile, replace } from "./draft.js";
import { takeDropped } from "./drop.js";

// learnWith takes the editor's ways to make a run, to clear its result and to show one.
export function learnWith({ run, clear, restore }) {
  async function learn(files) {
    const body = new FormData();
    for (const file of files) body.append("traces", file);
    if (!(await run("/learn", body))) return;
    const results = document.getElementById("results");
    if (!results.dataset.learned) return;
    if (replace(results.dataset.learned)) restore(results);
    else clear("Your text was kept.");
  }

  const { learn: button, traces } = document.getElementById("editor").elements;
  button.addEventListener("click", () => traces.click());
  traces.addEventListener("change", () => {
    if (traces.files.length > 0) learn([...traces.files]);
    traces.value = "";
  });
  takeDropped((files) => (files.length === 1 && /\.ya?ml$/i.test(files[0].name) ? openFile(files[0]) : learn(files)));
}
