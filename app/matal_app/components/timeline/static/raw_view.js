// Pictures of one raw frame. `preview.py` chooses the kind and scales the values.

import { begin, circle, clamp, polyline, styled } from "./canvas.js";

const PAD = 8;
const CAPTION = 18;

function image(pen, { shape: [rows, columns] }, values, { width, height }) {
  const pixels = new ImageData(columns, rows);
  pixels.data.fill(255);
  values.forEach((value, index) => (pixels.data[index + Math.floor(index / 3)] = value));
  const source = new OffscreenCanvas(columns, rows);
  source.getContext("2d").putImageData(pixels, 0, 0);
  const scale = Math.min(width / columns, height / rows);
  pen.imageSmoothingEnabled = scale < 3;
  pen.drawImage(
    source,
    (width - columns * scale) / 2,
    (height - rows * scale) / 2,
    columns * scale,
    rows * scale,
  );
}

/** Ranges around the sensor, with the middle beam pointing up. */
function scan(pen, { high, colours }, values, { width, height }) {
  const centre = [width / 2, height / 2];
  const scale = (Math.min(width, height) / 2 - 4) / (high || 1);
  pen.fill(circle(centre, 2));
  pen.fillStyle = colours[0];
  values.forEach((range, beam) => {
    const angle = 2 * Math.PI * ((beam + 0.5) / values.length - 0.5);
    pen.fillRect(
      centre[0] - scale * range * Math.sin(angle) - 1,
      centre[1] - scale * range * Math.cos(angle) - 1,
      2,
      2,
    );
  });
}

function lines(pen, { shape: [, length], low, high, colours }, values, { width, height, top }) {
  const x = (index) => PAD + ((width - 2 * PAD) * index) / Math.max(1, length - 1);
  const y = (value) => height - PAD - clamp((value - low) / (high - low), 0, 1) * (height - PAD - top);
  for (let line = 0; line * length < values.length; line++) {
    const points = Array.from(values.subarray(line * length, (line + 1) * length), (value, index) => [
      x(index),
      y(value),
    ]);
    styled(pen, { strokeStyle: colours[line % colours.length] }, () => pen.stroke(polyline(points)));
  }
}

/** A bar for each channel, with its name and value where there is room. A missing reading has no bar. */
function bars(pen, { names, low, high, colours }, values, { width, height, top, detailed }) {
  const step = (width - 2 * PAD) / values.length;
  const named = detailed && names && step >= 22;
  const floor = height - (named ? CAPTION : PAD);
  const ceiling = top + (named ? 12 : 0);
  pen.textAlign = "center";
  values.forEach((value, channel) => {
    const middle = PAD + (channel + 0.5) * step;
    const tall = 2 + clamp((value - low) / (high - low), 0, 1) * (floor - ceiling - 2);
    const thick = step > 3 ? step * 0.75 : step;
    styled(pen, { fillStyle: colours[0] }, () => pen.fillRect(middle - thick / 2, floor - tall, thick, tall));
    if (!named) return;
    // Channel names mostly differ at their ends.
    pen.fillText(names[channel].slice(-Math.floor(step / 6)), middle, floor + 9, step - 2);
    const missing = Number.isNaN(value);
    pen.fillText(
      missing ? "–" : Number(value.toPrecision(3)),
      middle,
      floor - (missing ? 0 : tall) - 7,
      step - 2,
    );
  });
}

const PAINTERS = { image, scan, lines, bars };

export function drawRaw(canvas, theme, format, values, detailed) {
  const pen = begin(canvas, theme);
  const caption = detailed && format.caption;
  if (caption) styled(pen, { globalAlpha: 0.7 }, () => pen.fillText(caption, PAD, 11));
  const box = {
    width: canvas.clientWidth,
    height: canvas.clientHeight,
    top: caption ? CAPTION + 4 : PAD,
    detailed,
  };
  PAINTERS[format.kind](pen, format, values, box);
}
