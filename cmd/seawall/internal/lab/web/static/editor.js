// Runs and drills the scenario in the editor. A result is shown only beside the text and seed that made it.

import { write } from "./draft.js";
import { number } from "./margin.js";
import { rewind } from "./player.js";
import { cancel, pieces, post, show } from "./post.js";
import { seed } from "./seed.js";
import { learnWith } from "./traces.js";

const part = (id) => document.getElementById(id);
const form = part("editor");
const { source, stop } = form.elements;
const question = () => `${seed()}\n${source.value}`;

let asked; // the question that the page is about
let findings; // of the last drill, with its question
let uncured; // the text before the last cure
let polling;

// settle brings the rest of the page in line with its results, when no run is going on.
function settle() {
  clearInterval(polling);
  if (document.activeElement === stop) form.querySelector(".primary").focus({ preventScroll: true });
  stop.disabled = true;
  part("back").hidden = findings?.question !== question() || findings.results.isConnected;
  part("status").textContent = document.querySelector(".verdict")?.textContent ?? "";
  number();
  rewind();
}

function display(template, verdict) {
  cancel();
  show(part(template).content.firstElementChild.cloneNode(true));
  if (verdict) document.querySelector(".verdict").textContent = verdict;
  settle();
}

function restore(results) {
  cancel();
  show(results);
  results.focus({ preventScroll: true });
  settle();
}

// run reports whether it came to its end.
async function run(path, text, more) {
  const query = new URLSearchParams({ seed: seed(), ticket: crypto.randomUUID(), ...more });
  display("running");
  stop.disabled = false;
  part("status").textContent = "Running.";
  document.querySelector(more ? "#output" : ".desk").scrollIntoView();
  const progress = part("progress");
  polling = setInterval(async () => {
    const [latest] = await pieces(`/progress?${query}`);
    if (latest?.querySelector("progress")?.value) progress.replaceChildren(...latest.childNodes);
  }, 500);
  if (!(await post(`${path}?${query}`, text))) return false;
  if (part("results").matches(".drilled")) findings = { question: question(), results: part("results") };
  settle();
  return true;
}

function changed() {
  sessionStorage.setItem("seed", seed());
  history.replaceState(null, "", `/editor?seed=${seed()}`);
  if (asked === question()) return;
  asked = question();
  display("blank");
}

form.addEventListener("input", ({ target }) => target.type !== "file" && changed());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  run(event.submitter.value, source.value);
});
stop.addEventListener("click", () => display("blank", "Stopped."));
source.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector(".primary").click();
});
part("output").addEventListener("click", ({ target: { id, dataset } }) => {
  if (dataset.scenario) run("/run", dataset.scenario, { finding: dataset.service });
  if (dataset.cured) {
    uncured = source.value;
    write(dataset.cured);
    display("applied");
    document.querySelector(".desk").scrollIntoView();
  }
  if (id === "undo") write(uncured);
  if (id === "undo" || id === "back") restore(findings.results);
});
learnWith({ run, restore, clear: (why) => display("blank", why) });

if (!new URLSearchParams(location.search).has("seed")) part("seed").value = sessionStorage.getItem("seed") ?? 1;
changed();
