// Ties the settings, the list of pictures and the viewer together.

import { Picture } from "./picture.js";
import { bitmap, call, pictureUrl } from "./server.js";
import { Viewer } from "./viewer.js";

const USUAL_AMOUNTS = { scale: 1.5, width: 3840, height: 2160 };
const KEEP_ALIVE_MILLISECONDS = 600_000;

const element = (id) => document.getElementById(id);
const pictures = new Set();
const usable = () => [...pictures].filter((picture) => picture.id);
let current = null;
let uploads = Promise.resolve();
let jobs = Promise.resolve();

function choices() {
  const size = element("size").value;
  const target = size in USUAL_AMOUNTS ? { [size]: Number(element("amount").value) } : { scale: Number(size) };
  const format = element("format").value || null;
  return { ...target, model: element("model").value, format, strip: element("strip").checked };
}

const viewer = new Viewer((picture, region, signal) => {
  const view = (model, overlay) =>
    bitmap(pictureUrl(picture.id, "/view"), { choices: choices(), region, model, overlay }, signal);
  const [model, overlay] = [element("model").value, element("overlay").value];
  return Promise.all([view(element("against").value || null), view(model), overlay && view(model, overlay)]);
});

function show(picture) {
  current = picture;
  for (const each of pictures) each.current = each === picture;
  element("welcome").hidden = Boolean(picture);
  element("stage").hidden = element("toolbar").hidden = !picture;
  element("before-tag").textContent = element("against").selectedOptions[0].text;
  element("after-tag").textContent = element("model").value;
  element("about-model").textContent = element("model").selectedOptions[0]?.title;
  const { scale, width, height } = choices();
  const factor = picture && (scale ?? (width ? width / picture.width : height / picture.height));
  viewer.show(picture, Math.max(factor || 1, 1));
}

function updateActions() {
  const idle = usable().filter((picture) => !picture.working);
  element("enlarge").disabled = !idle.length;
  element("enlarge").textContent = idle.length > 1 ? `Enlarge ${idle.length} pictures` : "Enlarge";
  const finished = usable().filter((picture) => picture.done);
  element("zip").hidden = finished.length < 2;
  element("zip").href = `api/page/zip?${finished.map(({ id }) => `id=${id}`).join("&")}`;
}

function remove(picture) {
  picture.forget();
  picture.row.remove();
  pictures.delete(picture);
  if (picture === current) show(usable()[0] ?? null);
  updateActions();
  element("add").focus();
}

function add(files) {
  let shown = false;
  for (const file of files) {
    const picture = new Picture(file, { onPick: show, onRemove: remove, onChange: updateActions });
    pictures.add(picture);
    element("pictures").append(picture.row);
    uploads = uploads.then(async () => {
      if (pictures.has(picture)) await picture.upload();
      if (!pictures.has(picture)) return picture.forget();
      if (!picture.id || shown) return;
      shown = true;
      show(picture);
    });
  }
}

async function listModels() {
  element("against").add(new Option("Bicubic", ""));
  for (const model of await (await call("GET", "api/models")).json()) {
    const note = model.default ? " (recommended)" : model.shipped ? "" : " (yours)";
    const option = new Option(model.name + note, model.name);
    option.title = `${model.description}.`;
    element("model").add(option);
    element("against").add(new Option(model.name));
  }
  show(current);
}

element("add").onclick = element("welcome").onclick = () => element("files").click();
element("files").onchange = ({ target }) => {
  add([...target.files]);
  target.value = "";
};
document.onpaste = (event) => add([...event.clipboardData.files]);
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  add([...event.dataTransfer.files]);
};

element("size").onchange = ({ target: { value } }) => {
  const amount = element("amount");
  amount.hidden = amount.disabled = !(value in USUAL_AMOUNTS);
  amount.step = value === "scale" ? "any" : 1;
  amount.value = USUAL_AMOUNTS[value] ?? "";
};
element("settings").onchange = element("toolbar").onchange = () => show(current);
element("settings").onsubmit = (event) => {
  event.preventDefault();
  for (const picture of usable()) {
    if (!picture.working) jobs = jobs.then(picture.queue(choices()));
  }
};

addEventListener("pagehide", () => pictures.forEach(remove));
// The server deletes pictures that no page has asked about for an hour.
setInterval(() => usable().forEach(({ id }) => fetch(pictureUrl(id, "/job"))), KEEP_ALIVE_MILLISECONDS);

uploads = listModels();
