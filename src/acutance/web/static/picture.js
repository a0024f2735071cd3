// One picture in the list: its upload, its job, and its row.

import { bitmap, call, pause, pictureUrl } from "./server.js";

const POLL_MILLISECONDS = 150;

export class Picture {
  id = null;
  done = false;
  row = document.getElementById("row").content.firstElementChild.cloneNode(true);
  #job = null;
  #onChange;

  constructor(file, { onPick, onRemove, onChange }) {
    this.file = file;
    this.#onChange = onChange;
    this.#part("name").textContent = this.#part("name").title = file.name;
    this.#part("pick").disabled = true;
    this.#part("pick").onclick = () => onPick(this);
    this.#part("cancel").onclick = () => this.cancel();
    this.#part("remove").onclick = () => onRemove(this);
    for (const action of ["Download", "Cancel", "Remove"]) {
      this.#part(action.toLowerCase()).ariaLabel = `${action} ${file.name}`;
    }
    this.#say("Reading…");
  }

  get working() {
    return this.#job !== null;
  }

  set current(chosen) {
    this.#part("pick").ariaCurrent = String(chosen);
  }

  async upload() {
    const form = new FormData();
    form.append("file", this.file);
    try {
      const facts = await (await call("POST", "api/page/pictures", form)).json();
      this.overview = await bitmap(pictureUrl(facts.id, "/overview"));
      Object.assign(this, facts);
      this.#part("pick").disabled = false;
      this.#say(`${this.width} × ${this.height}${this.frames > 1 ? `, ${this.frames} frames` : ""}`);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Mark it as waiting. The function that comes back runs the job. */
  queue(choices) {
    const { signal } = (this.#job = new AbortController());
    this.done = false;
    this.#part("progress").value = 0;
    this.#say("Waiting…");
    return async () => {
      try {
        await this.#run(choices, signal);
      } catch (error) {
        if (signal.aborted) return;
        this.#job = null;
        this.#fail(error);
      }
    };
  }

  async #run(choices, signal) {
    const url = pictureUrl(this.id, "/job");
    signal.throwIfAborted();
    await call("POST", url, choices);
    let job = { state: "running", progress: 0 };
    while (job.state === "running" && !signal.aborted) {
      this.#part("progress").value = job.progress;
      this.#say(job.progress < 1 ? "Enlarging…" : "Saving…");
      await pause(POLL_MILLISECONDS);
      job = await (await call("GET", url)).json();
    }
    if (signal.aborted) return call("DELETE", url);
    if (job.state !== "done") throw new Error(job.error ?? "Cancelled");
    [this.#job, this.done] = [null, true];
    this.#part("download").href = pictureUrl(this.id, "/result");
    this.#say([`Done: ${job.width} × ${job.height}`, ...job.notes].join(". "));
  }

  cancel() {
    this.#job?.abort();
    this.#job = null;
    this.#say("Cancelled");
  }

  /** Let the server delete its files. */
  forget() {
    this.#job?.abort();
    if (this.id) fetch(pictureUrl(this.id), { method: "DELETE", keepalive: true });
  }

  #part(name) {
    return this.row.querySelector(`.${name}, ${name}`);
  }

  #fail(error) {
    const cause = error.message.replace(`${this.file.name}: `, "");
    this.#say(cause[0].toUpperCase() + cause.slice(1), true);
  }

  #say(text, failed = false) {
    if (this.#part("state").textContent !== text) this.#part("state").textContent = text;
    this.row.classList.toggle("failed", failed);
    this.#part("download").hidden = !this.done;
    this.#part("cancel").hidden = this.#part("progress").hidden = !this.working;
    this.#onChange();
  }
}
