// The plan with the labelled positions, the moving dot, and the lasso.

import { Backdrop, circle, clamp, gestures, haloText, polyline, styled } from "./canvas.js";

const MARGIN = { side: 20, top: 32, bottom: 30 };
const TRAIL_FRAMES = 30;
const MOST_FRAMES_JOINED = 6000;
const CLICK_REACH = 24;

export class PlanView {
  #backdrop = new Backdrop();
  #lasso = null;
  #camera = { zoom: 1, x: 0, y: 0 };

  constructor(canvas, player, onPlace) {
    Object.assign(this, { canvas, player, onPlace });
    gestures(canvas, { press: (...down) => this.#press(...down), zoom: (...turn) => this.zoom(...turn) });
  }

  fit() {
    this.#look({ zoom: 1, x: 0, y: 0 });
  }

  zoom(factor, [x, y] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    const camera = this.#camera;
    const zoom = clamp(camera.zoom * factor, 0.5, 200);
    const ratio = zoom / camera.zoom;
    this.#look({ zoom, x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio });
  }

  draw(theme) {
    const { track, row, selection, start, end } = this.player;
    this.#project();
    const pen = this.#backdrop.begin(
      this.canvas,
      theme,
      [track, selection, start, end, this.#camera],
      (back) => {
        this.#drawFloor(back, theme);
        this.#drawWalk(back, theme);
        this.#drawNotes(back, theme);
      },
    );
    this.#drawPlayhead(pen, theme, row);
    if (this.#lasso) {
      const loop = polyline([...this.#lasso, this.#lasso[0]]);
      styled(pen, { globalAlpha: 0.1 }, () => pen.fill(loop, "evenodd"));
      pen.setLineDash([4, 3]);
      pen.stroke(loop);
    }
  }

  #look(camera) {
    this.#camera = camera;
    this.player.set();
  }

  /** One scale for both axes, so that the plan keeps its proportions. */
  #project() {
    const [left, bottom, right, top] = this.player.track.bounds;
    const width = this.canvas.clientWidth - 2 * MARGIN.side;
    const height = this.canvas.clientHeight - MARGIN.top - MARGIN.bottom;
    const { zoom, x, y } = this.#camera;
    this.scale = zoom * Math.max(1e-9, Math.min(width / (right - left), height / (top - bottom)));
    this.origin = [
      x + zoom * (MARGIN.side + width / 2) - (this.scale * (left + right)) / 2,
      y + zoom * (MARGIN.top + height / 2) + (this.scale * (bottom + top)) / 2,
    ];
    this.canvas.dataset.projection = JSON.stringify([this.scale, ...this.origin]);
  }

  #pixel = ([x, y]) => [this.origin[0] + x * this.scale, this.origin[1] - y * this.scale];
  #metres = ([x, y]) => [(x - this.origin[0]) / this.scale, (this.origin[1] - y) / this.scale];
  #pixelOf = (row) => this.#pixel(this.player.track.position(row));
  #outline = (rings) => rings.reduce((path, ring) => polyline(ring.map(this.#pixel), path), new Path2D());

  #rowsInView() {
    const [first, last] = this.player.rowsInView;
    const rows = [];
    for (let row = first; row <= last; row++) if (!Number.isNaN(this.player.track.x[row])) rows.push(row);
    return rows;
  }

  /** The path through rising rows, broken between sequences and at frames left out. */
  #path(rows) {
    const { seq } = this.player.track;
    const path = new Path2D();
    rows.forEach((row, index) => {
      const joined = rows[index - 1] === row - 1 && seq[row - 1] === seq[row];
      path[joined ? "lineTo" : "moveTo"](...this.#pixelOf(row));
    });
    return path;
  }

  #drawFloor(pen, theme) {
    const { floor, zones } = this.player.track;
    const outline = this.#outline(floor);
    styled(pen, { fillStyle: theme.panel, globalAlpha: 0.6 }, () => pen.fill(outline, "evenodd"));
    for (const { rings, colour } of zones) {
      styled(pen, { fillStyle: colour, globalAlpha: 0.14 }, () => pen.fill(this.#outline(rings), "evenodd"));
    }
    styled(pen, { lineWidth: 1.5, globalAlpha: 0.8 }, () => pen.stroke(outline));
  }

  #drawWalk(pen, theme) {
    const { selection } = this.player;
    const rows = this.#rowsInView();
    const sparse = rows.length <= MOST_FRAMES_JOINED;
    if (sparse) styled(pen, { globalAlpha: 0.18 }, () => pen.stroke(this.#path(rows)));
    styled(pen, { globalAlpha: selection.length ? 0.25 : 0.85 }, () =>
      this.#drawDots(pen, theme, rows, sparse ? 3 : 2),
    );
    styled(pen, {}, () => this.#drawDots(pen, theme, selection, 4));
  }

  /** At most one dot for each dot-sized cell, which bounds the painting however long the walk. */
  #drawDots(pen, theme, rows, size) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const across = Math.ceil(width / size);
    const taken = new Uint8Array(across * Math.ceil(height / size));
    const byColour = new Map();
    for (const row of rows) {
      const [x, y] = this.#pixelOf(row);
      const cell = Math.floor(y / size) * across + Math.floor(x / size);
      if (!(x >= 0 && x < width && y >= 0 && y < height) || taken[cell]) continue;
      taken[cell] = 1;
      const colour = this.player.track.colour(row);
      if (!byColour.has(colour)) byColour.set(colour, []);
      byColour.get(colour).push([x - size / 2, y - size / 2]);
    }
    for (const [colour, corners] of byColour) {
      // A little of the text's colour lets yellow show on a light page, and navy on a dark one.
      pen.fillStyle = `color-mix(in srgb, ${colour} 82%, ${theme.ink})`;
      for (const [x, y] of corners) pen.fillRect(x, y, size, size);
    }
  }

  #drawNotes(pen, theme) {
    const { zones, edits } = this.player.track;
    styled(pen, { textAlign: "center" }, () => {
      for (const { name, centre } of zones) haloText(pen, theme, name, this.#pixel(centre));
    });
    for (const { position } of edits.filter((edit) => edit.position)) {
      const [x, y] = this.#pixel(position);
      const pin = polyline([
        [x, y],
        [x - 6, y - 14],
        [x + 6, y - 14],
        [x, y],
      ]);
      styled(pen, { strokeStyle: theme.paper, lineWidth: 3 }, () => pen.stroke(pin));
      pen.fill(pin);
    }
    const reach = 120 / this.scale;
    const power = 10 ** Math.floor(Math.log10(reach));
    const metres = power * ([5, 2].find((step) => step * power <= reach) ?? 1);
    const [right, y] = [12 + metres * this.scale, this.canvas.clientHeight - 12];
    pen.stroke(
      polyline([
        [12, y - 4],
        [12, y],
        [right, y],
        [right, y - 4],
      ]),
    );
    haloText(pen, theme, `${Number(metres.toPrecision(1))} m`, [right + 6, y - 2]);
  }

  #drawPlayhead(pen, theme, row) {
    const { track } = this.player;
    const here = this.#pixelOf(row);
    if (Number.isFinite(track.trueX?.[row])) {
      const [x, y] = this.#pixel([track.trueX[row], track.trueY[row]]);
      const cross = polyline(
        [
          [x - 5, y + 5],
          [x + 5, y - 5],
        ],
        polyline([
          [x - 5, y - 5],
          [x + 5, y + 5],
        ]),
      );
      styled(pen, { lineWidth: 2 }, () => pen.stroke(cross));
      const corner = [this.canvas.clientWidth - 10, this.canvas.clientHeight - 14];
      styled(pen, { textAlign: "right" }, () => haloText(pen, theme, "× true position", corner));
    }
    if (Number.isNaN(here[0])) return;
    const trail = Array.from({ length: TRAIL_FRAMES }, (_, index) => row - TRAIL_FRAMES + 1 + index);
    const recent = trail.filter(
      (other) => track.seq[other] === track.seq[row] && !Number.isNaN(track.x[other]),
    );
    styled(pen, { lineWidth: 2, globalAlpha: 0.7 }, () => pen.stroke(this.#path(recent)));
    const reach = circle(here, track.radius[row] * this.scale);
    styled(pen, { globalAlpha: 0.08 }, () => pen.fill(reach));
    styled(pen, { globalAlpha: 0.6 }, () => pen.stroke(reach));
    styled(pen, { fillStyle: track.colour(row), lineWidth: 2 }, () => {
      pen.fill(circle(here, 7));
      pen.stroke(circle(here, 7));
    });
  }

  #press(point, event) {
    if (event.button !== 0) {
      const from = this.#camera;
      return {
        move: ([x, y]) => this.#look({ ...from, x: from.x + x - point[0], y: from.y + y - point[1] }),
      };
    }
    return {
      click: () => (this.player.placing ? this.onPlace(this.#metres(point)) : this.#seekNear(point)),
      move: (next) => {
        (this.#lasso ??= [point]).push(next);
        this.player.set();
      },
      end: () => {
        const rows = this.#rowsInside(this.#lasso);
        this.#lasso = null;
        this.player.select(rows, event.shiftKey ? this.player.selection : []);
        if (rows.length) this.player.seek(rows[0]);
      },
    };
  }

  #seekNear([x, y]) {
    let [best, nearest] = [CLICK_REACH ** 2, -1];
    for (const row of this.#rowsInView()) {
      const [u, v] = this.#pixelOf(row);
      const distance = (u - x) ** 2 + (v - y) ** 2;
      if (distance < best) [best, nearest] = [distance, row];
    }
    this.player.select([]);
    if (nearest >= 0) this.player.seek(nearest);
  }

  /** Painting the lasso once and looking pixels up costs the same however long its outline is. */
  #rowsInside(lasso) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    pen.fill(polyline(lasso), "evenodd");
    const { data } = pen.getImageData(0, 0, width, height);
    return this.#rowsInView().filter((row) => {
      const [x, y] = this.#pixelOf(row).map(Math.floor);
      return x >= 0 && x < width && data[4 * (y * width + x) + 3] > 127;
    });
  }
}
