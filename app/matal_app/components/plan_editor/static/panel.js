// The side panel: the selected shape's fields, the scale form and the list of problems.

import { add, distance, subtract, toMillimetres, towards } from "./geometry.js";
import { KIND_NAMES, isArea, isNamed, mapPoints, measure, newIdentity } from "./shapes.js";

const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const withProperties = (shape, changes) => ({ ...shape, properties: { ...shape.properties, ...changes } });
const isStraight = (shape) => !isArea(shape.kind) && shape.rings[0].length === 2;

/** Each field reads its value from a shape, and makes a new shape from a new value. */
const FIELDS = {
  name: {
    read: (shape) => shape.properties.name ?? "",
    write: (shape, text) => withProperties(shape, { name: text.trim() || shape.properties.name }),
  },
  share: {
    read: ({ properties }) => (properties.share == null ? "" : +(properties.share * 100).toFixed(1)),
    write: (shape, text) =>
      withProperties(shape, text === "" ? { share: undefined } : { share: text / 100, visited: undefined }),
  },
  unvisited: {
    read: (shape) => shape.properties.visited === false,
    write: (shape, ticked) =>
      withProperties(shape, ticked ? { visited: false, share: undefined } : { visited: undefined }),
  },
  length: {
    read: (shape) => +distance(shape.rings[0][0], shape.rings[0].at(-1)).toFixed(3),
    write: (shape, text) => ({
      ...shape,
      rings: [[shape.rings[0][0], toMillimetres(towards(...shape.rings[0], Number(text)))]],
    }),
  },
};
[
  ["x", "width"],
  ["y", "depth"],
].forEach(([place, size], axis) => {
  const low = (shape) => measure(shape).bounds[0][axis];
  const extent = (shape) => subtract(...measure(shape).bounds.toReversed())[axis];
  FIELDS[place] = {
    read: (shape) => +low(shape).toFixed(3),
    write: (shape, text) => mapPoints(shape, (point) => add(point, [0, 0].with(axis, text - low(shape)))),
  };
  FIELDS[size] = {
    read: (shape) => +extent(shape).toFixed(3),
    write: (shape, text) =>
      extent(shape)
        ? mapPoints(shape, (point) =>
            point.with(axis, low(shape) + ((point[axis] - low(shape)) * text) / extent(shape)),
          )
        : shape,
  };
});

export class Panel {
  constructor(editor) {
    this.editor = editor;
    this.part = editor.part;
    this.fields = this.part("shape").elements;
    this.part("shape").addEventListener("change", ({ target }) => this.#store(target));
    this.part("side").addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape" && this.#shape && target.name in FIELDS)
        target.value = FIELDS[target.name].read(this.#shape);
      if (key === "Escape" || (key === "Enter" && target.name in FIELDS)) editor.focus();
    });
    this.part("colours").append(
      ...editor.drawing.palette.map((colour) =>
        create("button", {
          type: "button",
          value: colour,
          ariaLabel: `Colour ${colour}`,
          style: `background: ${colour}`,
        }),
      ),
    );
    this.part("colours").addEventListener(
      "click",
      ({ target }) => target.value && editor.drawing.replace([withProperties(this.#shape, { colour: target.value })]),
    );
    this.part("scale").addEventListener("submit", (event) => {
      event.preventDefault();
      const { trueLength, pictureOnly } = event.target.elements;
      editor.tool.apply(trueLength.valueAsNumber, pictureOnly.checked && !this.part("picture-only").hidden);
    });
  }

  get #shape() {
    const { selected } = this.editor.drawing;
    return selected.length === 1 ? selected[0] : null;
  }

  #store(input) {
    const { drawing } = this.editor;
    const shape = this.#shape;
    if (!shape) return;
    if (!input.checkValidity()) {
      this.editor.say(`${input.labels[0].firstChild.textContent.trim()}: ${input.validationMessage}`);
      input.value = FIELDS[input.name].read(shape);
    } else if (input.name === "kind") {
      const kind = input.value;
      const properties = !isNamed(kind)
        ? {}
        : isNamed(shape.kind)
          ? shape.properties
          : newIdentity(kind, drawing.shapes, drawing.palette);
      drawing.replace([{ ...shape, kind, properties }]);
    } else {
      drawing.replace([FIELDS[input.name].write(shape, input.type === "checkbox" ? input.checked : input.value)]);
    }
  }

  startNaming() {
    if (!isNamed(this.#shape?.kind)) return;
    this.fields.name.focus();
    this.fields.name.select();
  }

  /** Ask for the true length of a measured line. A length of 0 puts the form away. */
  askLength(length) {
    const { shapes, background } = this.editor.drawing.content;
    const { trueLength } = this.part("scale").elements;
    this.part("scale").hidden = !length;
    this.part("picture-only").hidden = !(shapes.length && background);
    if (!length) return;
    trueLength.value = +length.toFixed(3);
    trueLength.focus();
    trueLength.select();
  }

  render() {
    const { content, selection } = this.editor.drawing;
    const shape = this.#shape;
    this.part("shape").hidden = !shape;
    this.part("several").hidden = selection.size < 2;
    this.part("count").textContent = `${selection.size} shapes`;
    this.part("picture").hidden = !content.background;
    this.part("trace").hidden = content.shapes.some(({ kind }) => kind === "walkable");
    this.part("unscaled").hidden = !content.properties.scale_unknown;
    if (!shape) return;

    const kinds = Object.keys(KIND_NAMES).filter((kind) => isArea(kind) === isArea(shape.kind));
    this.fields.kind.replaceChildren(
      ...kinds.map((kind) => new Option(KIND_NAMES[kind], kind, false, kind === shape.kind)),
    );
    this.part("area").textContent = isArea(shape.kind) ? `${+measure(shape).area.toFixed(1)} m²` : "";
    const groups = { named: isNamed(shape.kind), sized: !isStraight(shape), straight: isStraight(shape) };
    for (const group of this.part("shape").querySelectorAll("[data-if]")) group.hidden = !groups[group.dataset.if];
    for (const [name, { read }] of Object.entries(FIELDS)) {
      const input = this.fields.namedItem(name);
      input[input.type === "checkbox" ? "checked" : "value"] = read(shape);
    }
    for (const swatch of this.part("colours").children) swatch.ariaPressed = swatch.value === shape.properties.colour;
  }

  showProblems({ problems, area }) {
    const items = problems.map(({ message, severity, geometry }) => {
      const item = create("li", { className: `pe-${severity}`, textContent: message });
      if (geometry) item.addEventListener("click", () => this.editor.view.reveal(geometry));
      return item;
    });
    const sound = area && problems.every(({ severity }) => severity === "note");
    if (sound)
      items.unshift(
        create("li", { className: "pe-ready", textContent: `Ready: ${+area.toFixed(1)} m² of floor, all connected.` }),
      );
    this.part("problems").replaceChildren(...items);
  }
}
