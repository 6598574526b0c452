// The readout, the labelling buttons, the queue and the list of edits. Names are only ever set as text.

import { drawRaw } from "./raw_view.js";
import { count } from "./track.js";

const EDITS_LISTED = 200;
const THUMBNAILS = 6;
const HINTS = {
  browsing: "Click a dot to go to its frame. Drag to lasso frames. Right-drag to pan.",
  placing: "Click where this was on the plan, or choose a zone. Esc cancels.",
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const frames = (number) => `${count(number)} ${number === 1 ? "frame" : "frames"}`;

export class Panel {
  #shown = {};

  constructor(parts, player, editor, raw) {
    Object.assign(this, { parts, player, editor, raw });
  }

  draw(theme) {
    const { parts, player } = this;
    const { track, row, selection, placing } = player;
    parts.frame.textContent = parts.frame.title = track.describeFrame(row);
    parts.label.textContent = parts.label.title = track.describeLabel(row);
    parts.target.textContent = selection.length ? `Label ${frames(selection.length)}` : "Label this frame";
    parts.clear.hidden = !selection.length;
    parts["queue-section"].hidden = selection.length || !track.queue.length;
    parts["edits-section"].hidden = selection.length || !track.edits.length;
    parts.play.textContent = player.playing ? "Pause" : "Play";
    parts.hint.textContent = placing ? HINTS.placing : HINTS.browsing;
    parts.place.ariaPressed = placing;
    parts.root.classList.toggle("placing", placing);

    const values = this.raw.get(row);
    if (values) drawRaw(parts.raw, theme, track.raw, values, true);
    parts.raw.style.opacity = values ? 1 : 0.4;
    parts.raw.ariaBusy = !values;

    if (this.#shown.track !== track) this.#listChoices(track);
    track.queue.forEach((queued, index) => (parts.queue.children[index].ariaPressed = queued === row));
    if (this.#shown.selection !== selection || this.#shown.ink !== theme.ink)
      this.#showGallery(selection, theme);
    this.#shown = { track, selection, ink: theme.ink };
  }

  #listChoices(track) {
    const { parts, editor } = this;
    const zoneButton = ({ name, colour }, index) => {
      const swatch = element("span", { className: "swatch" });
      swatch.style.background = colour;
      const title = index < 9 ? `Assign this zone (${index + 1})` : "Assign this zone";
      return element("button", { title, onclick: () => editor.assign(index) }, swatch, name);
    };
    const queueButton = (row) =>
      element("button", { onclick: () => editor.ask(row) }, `Frame ${track.frame[row]}`);
    parts.zones.replaceChildren(...track.zones.map(zoneButton));
    parts.queue.replaceChildren(...track.queue.map(queueButton));
    parts.edits.replaceChildren(
      ...track.edits
        .slice(-EDITS_LISTED)
        .reverse()
        .map((edit) => this.#editItem(edit)),
    );
    parts.refit.classList.toggle("primary", track.outdated);
    parts.undo.disabled = !track.canUndo;
    parts.redo.disabled = !track.canRedo;
  }

  #editItem({ id, kind, row, size, zone, position, suspect }) {
    const { player, editor } = this;
    const which =
      size === 1 ? `Frame ${player.track.frame[row]}` : `${frames(size)} from ${player.track.frame[row]}`;
    const where = position
      ? `pinned at ${position.map((metres) => metres.toFixed(2)).join(", ")}`
      : `in ${zone}`;
    const text = `${suspect ? "Probably wrong: " : ""}${which} ${kind === "exclusion" ? "excluded" : where}`;
    const show = {
      className: suspect ? "link suspect" : "link",
      title: text,
      onclick: () => player.seek(row),
    };
    const remove = { className: "link", onclick: () => editor.remove(id) };
    return element("li", {}, element("button", show, text), element("button", remove, "Remove"));
  }

  /** Raw frames spread over the selection, fetched once it has stopped growing. */
  #showGallery(selection, theme) {
    const { parts, player } = this;
    clearTimeout(this.galleryTimer);
    if (!selection.length) parts.gallery.hidden = true;
    const size = Math.min(THUMBNAILS, selection.length);
    const spread = (_, index) => selection[Math.floor(((index + 0.5) * selection.length) / size)];
    const rows = Array.from({ length: size }, spread);
    const show = (values) => {
      if (player.selection !== selection) return;
      const canvases = rows.map(() => element("canvas", {}));
      const thumbnail = (row, index) =>
        element(
          "button",
          { onclick: () => player.seek(row) },
          canvases[index],
          `Frame ${player.track.frame[row]}`,
        );
      parts.gallery.replaceChildren(...rows.map(thumbnail));
      parts.gallery.hidden = false;
      canvases.forEach((canvas, index) => drawRaw(canvas, theme, player.track.raw, values[index], false));
    };
    if (size) this.galleryTimer = setTimeout(() => this.raw.some(rows).then(show, this.editor.fail), 150);
  }
}
