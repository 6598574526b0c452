// What has been drawn, what is selected, and the way back through every edit.

import { fromFeatures, toFeatures } from "./shapes.js";

const UNDO_STEPS = 500;

/** Fires "edit" when the content changes and needs saving, and "change" when anything shown changes. */
export class Drawing extends EventTarget {
  content = { shapes: [], background: null, properties: {} };
  selection = new Set();
  past = [];
  future = [];

  constructor(palette) {
    super();
    this.palette = palette;
  }

  get shapes() {
    return this.content.shapes;
  }

  get selected() {
    return this.shapes.filter((shape) => this.selection.has(shape.id));
  }

  /** Take on a stored plan. It is no edit, and undo does not reach back past it. */
  load(stored) {
    this.content = this.parse(stored);
    this.past = [];
    this.future = [];
    this.select([]);
  }

  parse({ geojson, background }) {
    return { shapes: fromFeatures(geojson.features, this.palette), background, properties: geojson.properties ?? {} };
  }

  serialize() {
    const { shapes, background, properties } = this.content;
    const geojson = {
      type: "FeatureCollection",
      properties: { ...properties, units: "m" },
      features: toFeatures(shapes),
    };
    return { geojson, background };
  }

  edit(changes, selected = this.selected) {
    this.past = [...this.past.slice(-UNDO_STEPS), this.content];
    this.future = [];
    this.#show({ ...this.content, ...changes }, selected);
  }

  add(shapes) {
    this.edit({ shapes: [...this.shapes, ...shapes] }, shapes);
  }

  replace(changed) {
    const byId = new Map(changed.map((shape) => [shape.id, shape]));
    if (byId.size) this.edit({ shapes: this.shapes.map((shape) => byId.get(shape.id) ?? shape) });
  }

  deleteSelected() {
    if (this.selection.size) this.edit({ shapes: this.shapes.filter((shape) => !this.selection.has(shape.id)) }, []);
  }

  undo() {
    this.#travel(this.past, this.future);
  }

  redo() {
    this.#travel(this.future, this.past);
  }

  select(shapes) {
    this.selection = new Set(shapes.map((shape) => shape.id));
    this.dispatchEvent(new Event("change"));
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.content);
    const content = from.pop();
    this.#show(
      content,
      content.shapes.filter((shape) => this.selection.has(shape.id)),
    );
  }

  #show(content, selected) {
    this.content = content;
    this.dispatchEvent(new Event("edit"));
    this.select(selected);
  }
}
