// Takes files that are dropped on any page. Another page than the editor leaves them for it, and goes there.

const settled = (request, event = "onsuccess") => new Promise((resolve, reject) => Object.assign(request, { [event]: () => resolve(request.result), onerror: reject }));

// exchange puts files in the one storage that can hold them, and returns those that were there.
async function exchange(files) {
  const opening = indexedDB.open("dropped");
  opening.onupgradeneeded = () => opening.result.createObjectStore("files");
  const store = (await settled(opening)).transaction("files", "readwrite").objectStore("files");
  const before = store.get(0);
  store.put(files, 0);
  await settled(store.transaction, "oncomplete");
  return before.result ?? [];
}

let take = async (files) => {
  await exchange(files);
  location.assign("/editor#dropped");
};

// takeDropped has this page take the files, also those that another has left.
export function takeDropped(here) {
  take = here;
  if (location.hash === "#dropped") exchange([]).then((files) => files.length > 0 && here(files));
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
const mark = (dropping) => document.body.classList.toggle("dropping", dropping);

document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  mark(true);
});
document.addEventListener("dragleave", () => mark(false));
document.addEventListener("drop", (event) => {
  mark(false);
  if (event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  take([...event.dataTransfer.files]);
});
