// Puts a door on the nearest wall: a click gives the usual width, and a drag along the wall any other.

import { along, clamp, distance, roundTo, toMillimetres, towards } from "../geometry.js";
import { newShape } from "../shapes.js";
import { nearestEdge } from "../snapping.js";

const USUAL_WIDTH = 0.9;
const NARROWEST = 0.3;
const HOLDS_DOORS = ["room", "wall", "walkable"];

export class DoorTool {
  #missed = false;

  constructor(editor) {
    this.editor = editor;
  }

  get hint() {
    return this.#missed
      ? "There is no wall there. Click on a wall."
      : `Click a wall for a ${USUAL_WIDTH} m door, or drag along it for any width.`;
  }

  move(pointer) {
    this.drag(pointer, pointer);
  }

  drag(pointer, start) {
    const shape = this.#door(start.point, pointer.point);
    this.#missed &&= !shape;
    this.editor.view.showSketch({ shape });
  }

  click(pointer) {
    this.drop(pointer, pointer);
  }

  drop(pointer, start) {
    const door = this.#door(start.point, pointer.point);
    this.#missed = !door;
    this.editor.view.showSketch();
    if (door) this.editor.drawing.add([door]);
  }

  leave() {
    this.editor.view.showSketch();
  }

  #door(from, to) {
    const { drawing, view, step } = this.editor;
    const found = nearestEdge(
      drawing.shapes.filter((shape) => HOLDS_DOORS.includes(shape.kind)),
      from,
      2.5 * view.reach,
    );
    if (!found) return null;
    const length = distance(...found.edge);
    let [near, far] = [from, to].map((point) => clamp(roundTo(along(point, ...found.edge), step || 0.001), 0, length));
    if (Math.abs(far - near) < NARROWEST) {
      const width = Math.min(USUAL_WIDTH, length);
      near = clamp(near - width / 2, 0, length - width);
      far = near + width;
    }
    return newShape("door", [[near, far].map((offset) => toMillimetres(towards(...found.edge, offset)))]);
  }
}
