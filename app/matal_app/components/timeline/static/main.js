// Builds the timeline once for each run, and wires its controls. Streamlit calls `show` on every change.

import { readTheme } from "./canvas.js";
import { Editor } from "./editor.js";
import { Panel } from "./panel.js";
import { PlanView } from "./plan_view.js";
import { Player } from "./player.js";
import { RawFrames } from "./raw_frames.js";
import { request } from "../../server.js";
import { Strip } from "./strip.js";
import { Track } from "./track.js";

const ZOOM_STEP = 2;
const timelines = new WeakMap();

class Timeline {
  constructor(root, { data, setTriggerValue }, track) {
    const parts = Object.fromEntries(
      [...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]),
    );
    this.parts = { ...parts, root };
    this.player = new Player(track, () => this.#draw());
    this.editor = new Editor(data.trackUrl, this.player, parts.status);
    const arrived = (problem) => (problem ? this.editor.fail(problem) : this.player.set());
    const raw = new RawFrames(data.framesUrl, track.raw, track.length, arrived);
    this.plan = new PlanView(parts.plan, this.player, this.editor.pin);
    this.views = [
      this.plan,
      new Strip(parts.strip, this.player),
      new Panel(this.parts, this.player, this.editor, raw),
    ];
    this.#wireButtons();
    parts.refit.onclick = () => this.editor.settled().then(() => setTriggerValue("refit", true));
    root.onkeydown = (event) => this.#key(event);
    // Safari does not focus buttons, and a list drops the focus with a button that it replaces.
    root.onclick = ({ target }) =>
      target.matches("input, select, option") || root.focus({ preventScroll: true });
    this.observer = new ResizeObserver(() => this.player.set());
    this.observer.observe(root);

    // The playhead belongs to the recording, so that it survives a reload and a refit.
    this.bookmark = `matal:${data.framesUrl}`;
    this.player.seek(data.start ?? Number(sessionStorage.getItem(this.bookmark)));
  }

  update({ revision }) {
    if (revision !== this.player.track.revision) this.editor.refresh();
    this.player.set();
  }

  stop() {
    this.observer.disconnect();
    this.player.stop();
  }

  #draw() {
    if (!this.parts.root.clientWidth) return;
    const theme = readTheme(this.parts.root);
    for (const view of this.views) view.draw(theme);
    this.parts.root.dataset.revision = this.player.track.revision;
    sessionStorage.setItem(this.bookmark, this.player.row);
  }

  #togglePlacing = () => this.player.set({ placing: !this.player.placing, playing: false });
  #clear = () => this.player.set({ placing: false, selection: [] });

  #wireButtons() {
    const { parts, player, editor, plan } = this;
    const actions = {
      play: () => player.togglePlay(),
      back: () => player.step(-1),
      forward: () => player.step(1),
      "plan-in": () => plan.zoom(ZOOM_STEP),
      "plan-out": () => plan.zoom(1 / ZOOM_STEP),
      "plan-fit": () => plan.fit(),
      "time-in": () => player.zoom(ZOOM_STEP),
      "time-out": () => player.zoom(1 / ZOOM_STEP),
      "time-fit": () => player.view(0, player.track.duration),
      raw: () => {
        parts.root.classList.toggle("large-frame");
        player.set();
      },
      clear: this.#clear,
      place: this.#togglePlacing,
      exclude: editor.exclude,
      undo: editor.undo,
      redo: editor.redo,
    };
    for (const [name, action] of Object.entries(actions)) parts[name].onclick = action;
    parts.speed.onchange = () => player.set({ speed: Number(parts.speed.value) });
    parts.goto.onchange = () => {
      const row = player.track.rowOfFrame(parts.goto.valueAsNumber, player.row);
      if (row < 0) return editor.fail(new Error(`This file has no frame ${parts.goto.value}.`));
      parts.goto.value = "";
      parts.root.focus({ preventScroll: true });
      player.seek(row);
    };
  }

  #key(event) {
    const { player, editor } = this;
    // Streamlit's own shortcuts (R reruns, C clears caches) cannot see that a field in here has the focus.
    event.stopPropagation();
    if (event.target.matches("input, select") || (event.key === " " && event.target.matches("button")))
      return;
    const stride = event.shiftKey ? 10 : 1;
    const plain = {
      " ": () => player.togglePlay(),
      arrowleft: () => player.step(-stride),
      arrowright: () => player.step(stride),
      escape: this.#clear,
      p: this.#togglePlacing,
      x: editor.exclude,
      v: () => player.selectRange(...player.track.visit(player.row)),
      ...Object.fromEntries(
        [1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => [digit, () => editor.assign(digit - 1)]),
      ),
    };
    const withControl = { z: event.shiftKey ? editor.redo : editor.undo, y: editor.redo };
    const action = (event.ctrlKey || event.metaKey ? withControl : plain)[event.key.toLowerCase()];
    if (!action || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  }
}

async function build(root, component) {
  try {
    return new Timeline(root, component, new Track(await request(component.data.trackUrl)));
  } catch (error) {
    root.textContent = error.message;
    root.role = "alert";
  }
}

export default async function show(component) {
  const root = component.parentElement.querySelector(".timeline");
  if (!timelines.has(root)) timelines.set(root, build(root, component));
  const timeline = await timelines.get(root);
  timeline?.update(component.data);
  // Streamlit also cleans up after a call that a newer one has overtaken, while the timeline is still shown.
  return () => root.isConnected || timeline?.stop();
}
