// Measures between two points. Giving that line its true length rescales the plan.

import { distance, same, times } from "../geometry.js";
import { mapPoints, newShape } from "../shapes.js";

export class ScaleTool {
  ends = [];

  constructor(editor) {
    this.editor = editor;
  }

  /** The finished line's length, or 0. */
  get length() {
    return this.ends.length === 2 ? distance(...this.ends) : 0;
  }

  get hint() {
    return this.length
      ? "Type the line's true length, and press Enter."
      : "Click both ends of a length that you know, such as an outer wall.";
  }

  #snap(pointer) {
    return this.editor.snap(pointer, { anchors: this.ends.slice(0, 1), step: 0 });
  }

  move(pointer) {
    const cursor = this.#snap(pointer);
    const shape = this.ends.length ? newShape("wall", [[this.ends[0], this.ends[1] ?? cursor.point]]) : null;
    this.editor.view.showSketch({ shape, cursor });
  }

  drag(pointer, start) {
    this.ends = [this.editor.snap(start, { step: 0 }).point];
    this.move(pointer);
  }

  drop(pointer) {
    this.click(pointer);
  }

  click(pointer) {
    const { point } = this.#snap(pointer);
    this.ends = this.ends.length === 1 && !same(point, this.ends[0]) ? [this.ends[0], point] : [point];
    this.move(pointer);
    this.editor.panel.askLength(this.length);
  }

  apply(trueLength, pictureOnly) {
    const { drawing, view } = this.editor;
    const { shapes, background, properties } = drawing.content;
    const factor = trueLength / this.length;
    drawing.edit({
      shapes: pictureOnly ? shapes : shapes.map((shape) => mapPoints(shape, (point) => times(point, factor))),
      background: background && { ...background, bounds: background.bounds.map((edge) => edge * factor) },
      properties: { ...properties, scale_unknown: undefined },
    });
    view.fit(drawing.content);
    this.editor.useTool(shapes.length ? "select" : "room");
  }

  cancel() {
    this.ends = [];
    this.editor.view.showSketch();
    this.editor.panel.askLength(0);
  }
}
