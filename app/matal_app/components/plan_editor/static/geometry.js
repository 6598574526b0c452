// Plane geometry on [x, y] points in metres.

export const add = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const times = (a, k) => [a[0] * k, a[1] * k];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const same = (a, b) => distance(a, b) < 1e-6;
export const middle = (a, b) => times(add(a, b), 0.5);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const roundTo = (value, step) => Math.round(value / step) * step;
export const toMillimetres = (point) => point.map((value) => Math.round(value * 1000) / 1000);
export const metres = (value) => `${+value.toFixed(2)} m`;

/** The point `length` from a, towards b. */
export const towards = (a, b, length) => add(a, times(subtract(b, a), length / distance(a, b)));

/** How far along the line from a to b the point lies. */
export function along(point, a, b) {
  const [p, way] = [subtract(point, a), subtract(b, a)];
  return (p[0] * way[0] + p[1] * way[1]) / distance(a, b);
}

export const nearestOnEdge = (point, a, b) => towards(a, b, clamp(along(point, a, b), 0, distance(a, b)));

export const rectangle = (a, b) => [a, [b[0], a[1]], b, [a[0], b[1]]];

export function edgesOf(ring, closed) {
  const ends = closed ? [...ring.slice(1), ring[0]] : ring.slice(1);
  return ends.map((end, i) => [ring[i], end]).filter(([a, b]) => !same(a, b));
}

/** [[west, south], [east, north]] */
export function boundsOf(points) {
  const extreme = (pick) => points.reduce((a, b) => [pick(a[0], b[0]), pick(a[1], b[1])]);
  return [extreme(Math.min), extreme(Math.max)];
}

export function inBounds(point, [low, high], margin = 0) {
  return point.every((value, axis) => value >= low[axis] - margin && value <= high[axis] + margin);
}

export function ringArea(ring) {
  const local = ring.map((point) => subtract(point, ring[0]));
  return Math.abs(edgesOf(local, true).reduce((sum, [a, b]) => sum + a[0] * b[1] - a[1] * b[0], 0)) / 2;
}

/** The x of each place where the edges cross the horizontal line at y, in order. */
export function crossingsAt(edges, y) {
  return edges
    .filter(([a, b]) => a[1] > y !== b[1] > y)
    .map(([a, b]) => a[0] + ((y - a[1]) / (b[1] - a[1])) * (b[0] - a[0]))
    .sort((a, b) => a - b);
}
