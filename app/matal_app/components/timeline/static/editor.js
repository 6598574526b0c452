// Edits. Each is sent in turn, and shows only once the server has stored it.

import { request } from "../../server.js";
import { Track } from "./track.js";

export class Editor {
  #sent = Promise.resolve();

  constructor(url, player, status) {
    Object.assign(this, { url, player, status });
  }

  /** Go to a frame of the queue, ready to pin it. */
  ask(row) {
    this.player.set({ selection: [], placing: true, playing: false });
    this.player.seek(row);
  }

  assign(zone) {
    const name = this.player.track.zones[zone]?.name;
    if (name !== undefined) this.#mark({ action: "correct", zone: name });
  }

  pin = ([x, y]) => this.#mark({ action: "pin", x, y });
  exclude = () => this.#mark({ action: "exclude" });
  remove = (id) => this.#send({ action: "remove", id }, "Removed.");
  undo = () => this.player.track.canUndo && this.#send({ action: "undo" }, "Undone.");
  redo = () => this.player.track.canRedo && this.#send({ action: "redo" }, "Redone.");
  fail = (error) => this.#say(error.message, true);

  /** Take up changes made elsewhere: another tab's edits, or another placement. */
  refresh() {
    this.#sent = this.#sent.then(() => this.#load()).catch(this.fail);
  }

  /** Resolves once every edit made so far has been answered. */
  settled = () => this.#sent;

  async #mark(edit) {
    const { player } = this;
    const { target, selection, row, placing } = player;
    const asked = placing && !selection.length ? player.track.queue.indexOf(row) : -1;
    player.set({ placing: false, playing: false });
    const saved = await this.#send({ ...edit, rows: target }, "Saved. Refit to let the model learn from it.");
    if (!saved) return player.set({ placing });
    if (player.selection === selection) player.select([]);
    // The answered frame has left the queue, so the next one has its place. Those before it were skipped.
    const next = player.track.queue[asked];
    if (next !== undefined && player.row === row) this.ask(next);
  }

  #send(edit, done) {
    this.#say("Saving…");
    const saved = () => {
      this.#say(done);
      return true;
    };
    this.#sent = this.#sent.then(() => this.#load(edit)).then(saved, this.fail);
    return this.#sent;
  }

  async #load(edit) {
    this.player.set({ track: new Track(await request(this.url, edit)) });
  }

  #say(message, failed = false) {
    this.status.textContent = message;
    this.status.classList.toggle("failed", failed);
  }
}
