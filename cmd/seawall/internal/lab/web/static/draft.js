// Keeps the text of the editor, opens and saves it, and asks before it gives up what the user wrote.

const { source, open, file, save } = document.getElementById("editor").elements;
const longestKept = 1e6; // Storage takes a few times as much.

// original is the text as it was last opened or saved. Any other exists nowhere but here.
let original = source.value;

// keep lets the text outlive a reload and a visit to a chapter. What is not saved outlives the tab too.
function keep() {
  if (source.value.length + original.length > longestKept) return;
  sessionStorage.setItem("scenario", source.value);
  sessionStorage.setItem("original", original);
  if (source.value !== original) localStorage.setItem("unsaved", source.value);
}

// write changes the text as typing does.
export function write(text) {
  source.value = text;
  source.dispatchEvent(new Event("input", { bubbles: true }));
}

const mayReplace = (text) => [original, text].includes(source.value) || confirm("Replace your text? It has changes that are not saved.");

// replace reports whether the user let it.
export function replace(text) {
  if (!mayReplace(text)) return false;
  source.value = text;
  original = source.value; // The field has made the line ends alike.
  write(text);
  return true;
}

export function openFile(chosen) {
  const reader = new FileReader(); // Unlike File.text, it knows UTF-16 by its mark.
  reader.onload = () => {
    file.value = "";
    replace(reader.result);
  };
  reader.readAsText(chosen);
}

source.addEventListener("input", keep);
open.addEventListener("click", () => file.click());
file.addEventListener("change", () => file.files.length > 0 && openFile(file.files[0]));
save.addEventListener("click", () => {
  const href = URL.createObjectURL(new Blob([source.value]));
  Object.assign(document.createElement("a"), { href, download: "scenario.yaml" }).click();
  URL.revokeObjectURL(href);
  if (localStorage.getItem("unsaved") === source.value) localStorage.removeItem("unsaved");
  original = source.value;
  keep();
});

const offered = source.value;
const query = new URLSearchParams(location.search);
const earlier = sessionStorage.getItem("scenario") === null && localStorage.getItem("unsaved");
source.value = sessionStorage.getItem("scenario") ?? offered;
original = sessionStorage.getItem("original") ?? offered;
if (query.has("example") || query.has("from")) replace(offered);

document.getElementById("earlier").hidden = !earlier;
document.getElementById("restore").addEventListener("click", () => {
  if (!mayReplace(earlier)) return;
  write(earlier);
  source.focus();
  document.getElementById("earlier").hidden = true;
});
