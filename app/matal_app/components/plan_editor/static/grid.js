// The grid and its rulers, on a canvas behind the map. Half-transparent grey reads in both themes.

const SPACINGS = [0.01, 0.1, 1, 10, 100, 1000, 10000];
const RULER_STEPS = SPACINGS.flatMap((spacing) => [spacing, 2 * spacing, 5 * spacing]);

/** `origin` is the pixel of (0, 0), and `scale` is pixels to the metre. */
export function drawGrid(canvas, origin, scale) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  const eachLine = (spacing, vertical, horizontal) => {
    const gap = spacing * scale;
    for (let i = Math.ceil(-origin.x / gap); origin.x + i * gap < width; i++)
      vertical(Math.round(origin.x + i * gap), i * spacing);
    for (let i = Math.ceil(-origin.y / gap); origin.y + i * gap < height; i++)
      horizontal(Math.round(origin.y + i * gap), -i * spacing);
  };
  const fine = SPACINGS.find((spacing) => spacing * scale >= 9);
  for (const [spacing, opacity] of [
    [fine, 0.13],
    [fine * 10, 0.2],
  ]) {
    pen.fillStyle = `rgb(128 128 128 / ${opacity})`;
    eachLine(
      spacing,
      (x) => pen.fillRect(x, 0, 1, height),
      (y) => pen.fillRect(0, y, width, 1),
    );
  }

  pen.fillStyle = "rgb(128 132 140)";
  pen.font = "11px sans-serif";
  const label = (value) => `${+value.toFixed(2)} m`;
  eachLine(
    RULER_STEPS.find((step) => step * scale >= 70),
    (x, value) => x > 40 && pen.fillText(label(value), x + 3, height - 5),
    (y, value) => y < height - 16 && pen.fillText(label(value), 4, y - 3),
  );
}
