// The plan editor: ties the drawing, its view, the tools and the server together.

import { Drawing } from "./drawing.js";
import { add, boundsOf, times } from "./geometry.js";
import { Handles } from "./handles.js";
import { listen } from "./input.js";
import { Panel } from "./panel.js";
import { Saver, request } from "./saving.js";
import { fromFeatures, isNamed, mapPoints, measure, newIdentity, newShape } from "./shapes.js";
import { snap } from "./snapping.js";
import { DoorTool } from "./tools/door.js";
import { DrawTool } from "./tools/draw.js";
import { ScaleTool } from "./tools/scale.js";
import { SelectTool, withTheirDoors } from "./tools/select.js";
import { View } from "./view.js";

const TOOLS = { select: SelectTool, door: DoorTool, scale: ScaleTool };
const SAVE_STATES = { saved: "Saved", saving: "Saving…", failed: "Not saved", conflict: "Not saved" };
const PICTURE_SIDE = 15; // metres, until the picture is scaled

export class Editor {
  /** Called with the name of something that the page around the editor should know, and its value. */
  tell = () => {};
  #checking = false;
  #checked = 0;
  #usable = null;

  constructor(root, { key, url, filesUrl, palette }) {
    Object.assign(this, { root, url, filesUrl });
    this.part = (name) => root.querySelector(`[data-part="${name}"]`);
    this.drawing = new Drawing(palette);
    this.saver = new Saver(url, `${key}-unsaved`, this.drawing);
    this.view = new View(this.part("map"), this.part("grid"), `${key}-view`);
    this.handles = new Handles(this);
    this.panel = new Panel(this);
    this.tool = new SelectTool(this);
  }

  async open() {
    this.drawing.addEventListener("change", () => this.render());
    this.saver.addEventListener("change", () => this.#showSaving());
    await this.saver.open();
    this.view.start(this.drawing.content);
    this.#wireControls();
    listen(this);
    addEventListener("focus", () => this.root.isConnected && this.saver.refresh());
    const { shapes, properties } = this.drawing.content;
    this.useTool(properties.scale_unknown ? "scale" : shapes.length ? "select" : "room");
    this.root.dataset.ready = "true";
  }

  #wireControls() {
    this.root.addEventListener("click", ({ target }) => {
      const { tool, command } = target.closest("button")?.dataset ?? {};
      if (tool) this.useTool(tool);
      if (command) this.run(command);
      if (tool || command) this.focus();
    });
    this.part("step").addEventListener("change", () => this.focus());
    this.part("opacity").addEventListener("input", ({ target }) =>
      this.root.style.setProperty("--pe-picture-opacity", target.value),
    );
    this.part("file").addEventListener("change", () => this.run("uploadPicture"));
    this.root.addEventListener("pointerenter", () => this.#followTheme());
  }

  get step() {
    return Number(this.part("step").value);
  }

  focus() {
    this.view.element.focus({ preventScroll: true });
  }

  useTool(name) {
    this.tool.cancel?.();
    this.tool = new (TOOLS[name] ?? DrawTool)(this, name);
    this.view.element.dataset.using = name;
    for (const button of this.root.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === name;
    this.render();
    this.focus();
  }

  /** Where a pointer lands. Holding Alt frees it. */
  snap({ point, free }, { anchors = [], without = [], step = this.step } = {}) {
    const skipped = new Set(without.map((shape) => shape.id));
    const shapes = this.drawing.shapes.filter((shape) => !skipped.has(shape.id) && shape.kind !== "door");
    return snap(point, free ? { shapes: [], reach: 0, step: 0 } : { shapes, anchors, reach: this.view.reach, step });
  }

  /** Show shapes as they would be after a drag, without editing them. */
  preview(changed) {
    const byId = new Map(changed.map((shape) => [shape.id, shape]));
    this.view.showShapes(
      this.drawing.shapes.map((shape) => byId.get(shape.id) ?? shape),
      this.drawing.selection,
    );
  }

  render() {
    const { content, selected, past, future } = this.drawing;
    this.preview([]);
    this.view.showPicture(content.background, this.filesUrl + content.background?.file);
    this.handles.show(this.tool instanceof SelectTool && selected.length === 1 ? selected[0] : null);
    this.panel.render();
    this.root.querySelector('[data-command="undo"]').disabled = !past.length;
    this.root.querySelector('[data-command="redo"]').disabled = !future.length;
    this.#followTheme();
    this.showHint();
  }

  #followTheme() {
    this.root.classList.toggle("pe-dark", getComputedStyle(this.root).colorScheme === "dark");
  }

  showHint(point) {
    this.part("hint").textContent = this.tool.hint;
    if (point) this.part("position").textContent = point.map((value) => value.toFixed(2)).join(", ");
  }

  /** Show a message over the map, or with no text put it away. */
  say(text = "") {
    this.part("message").hidden = !text;
    this.part("message-text").textContent = text;
  }

  #showSaving() {
    const { state, error } = this.saver;
    this.root.dataset.state = state;
    this.part("state").textContent = SAVE_STATES[state];
    this.part("conflict").hidden = state !== "conflict";
    this.part("failure").hidden = state !== "failed";
    this.part("failure").textContent = `Not saved yet. ${error} Keep this tab open: saving is tried again.`;
    this.#check();
  }

  /** Fetch the saved version's problems, one request at a time. */
  async #check() {
    if (this.#checking || this.saver.state !== "saved" || this.#checked === this.saver.version) return;
    this.#checking = true;
    const version = this.saver.version;
    const report = await request(`${this.url}/checks`).catch(() => null);
    this.#checking = false;
    if (!report) return;
    this.#checked = version;
    this.view.showProblems(report.problems);
    this.panel.showProblems(report);
    if (this.#usable === !report.usable) this.tell("usable", report.usable);
    this.#usable = report.usable;
    this.root.dataset.checked = version;
    this.#check();
  }

  nudge(way, steps) {
    const { drawing, view } = this;
    if (!drawing.selection.size) return view.map.panBy([way[0] * 60, -way[1] * 60], { animate: false });
    const shift = times(way, steps * (this.step || 0.01));
    drawing.replace(
      withTheirDoors(drawing.selected, drawing.shapes).map((shape) => mapPoints(shape, (point) => add(point, shift))),
    );
  }

  async run(command) {
    try {
      await this.#commands[command]();
    } catch (error) {
      this.say(error.status ? error.message : `That did not work: ${error.message}`);
    }
  }

  #commands = {
    undo: () => this.drawing.undo(),
    redo: () => this.drawing.redo(),
    delete: () => this.drawing.deleteSelected(),
    selectAll: () => this.drawing.select(this.drawing.shapes),
    duplicate: () => this.#duplicate(),
    name: () => this.panel.startNaming(),
    escape: () => (this.tool instanceof SelectTool ? this.drawing.select([]) : this.useTool("select")),
    zoomIn: () => this.view.map.zoomIn(),
    zoomOut: () => this.view.map.zoomOut(),
    fit: () => this.view.fit(this.drawing.content),
    dismiss: () => this.say(),
    takeTheirs: () => this.saver.takeTheirs(),
    keepBoth: async () => this.tell("copy", await this.saver.keepBoth()),
    choosePicture: () => this.part("file").click(),
    uploadPicture: () => this.#uploadPicture(),
    trace: () => this.#trace(),
    removePicture: () => this.#removePicture(),
    confirmScale: () =>
      this.drawing.edit({ properties: { ...this.drawing.content.properties, scale_unknown: undefined } }),
  };

  /** Copy the selection to just east of itself, so that a row of equal rooms is one key each. */
  #duplicate() {
    const { selected, shapes, palette } = this.drawing;
    if (!selected.length) return;
    const [low, high] = boundsOf(selected.flatMap((shape) => measure(shape).bounds));
    const copies = [];
    for (const { kind, rings } of selected) {
      const identity = isNamed(kind) ? newIdentity(kind, [...shapes, ...copies], palette) : {};
      copies.push(mapPoints(newShape(kind, rings, identity), (point) => add(point, [high[0] - low[0] || 1, 0])));
    }
    this.drawing.add(copies);
  }

  async #uploadPicture() {
    const [chosen] = this.part("file").files;
    if (!chosen) return;
    this.say("Reading the picture…");
    const upload = request(`${this.url}/pictures?name=${encodeURIComponent(chosen.name)}`, "POST", chosen);
    const { file, width, height } = await upload.finally(() => (this.part("file").value = ""));
    const { shapes, properties } = this.drawing.content;
    const [low, high] = shapes.length
      ? boundsOf(shapes.flatMap((shape) => measure(shape).bounds))
      : [
          [0, 0],
          [PICTURE_SIDE, PICTURE_SIDE],
        ];
    const perPixel = Math.max(high[0] - low[0], high[1] - low[1], 1) / Math.max(width, height);
    const background = { file, bounds: [...low, ...add(low, times([width, height], perPixel))] };
    this.drawing.edit(
      { background, properties: shapes.length ? properties : { ...properties, scale_unknown: true } },
      [],
    );
    this.view.fit(this.drawing.content);
    this.useTool("scale");
    this.say();
  }

  #removePicture() {
    const { shapes, properties } = this.drawing.content;
    this.drawing.edit({
      background: null,
      properties: shapes.length ? properties : { ...properties, scale_unknown: undefined },
    });
  }

  async #trace() {
    this.say("Tracing…");
    const { features } = await request(`${this.url}/outline`, "POST", JSON.stringify(this.drawing.content.background));
    this.drawing.add(fromFeatures(features, this.drawing.palette));
    this.useTool("select");
    this.say();
  }
}
