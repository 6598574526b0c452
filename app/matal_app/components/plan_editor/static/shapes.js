// The editor's shapes, and their GeoJSON.
// A shape is { id, kind, rings, properties } and is never changed in place. Rings do not repeat their first point.
// In GeoJSON a room is three features in a row with one outline: walkable, zone and wall.

import { boundsOf, crossingsAt, distance, edgesOf, nearestOnEdge, ringArea, same, toMillimetres } from "./geometry.js";

export const KIND_NAMES = {
  room: "Room",
  walkable: "Open floor",
  zone: "Zone",
  obstacle: "Obstacle",
  wall: "Wall",
  door: "Door",
};

export const isArea = (kind) => kind !== "wall" && kind !== "door";
export const isNamed = (kind) => kind === "room" || kind === "zone";

let lastId = 0;
export const newShape = (kind, rings, properties = {}) => ({ id: ++lastId, kind, rings, properties });

export function mapPoints(shape, move) {
  return { ...shape, rings: shape.rings.map((ring) => ring.map((point) => toMillimetres(move(point)))) };
}

/** The first free name and colour for a new room or zone. */
export function newIdentity(kind, shapes, palette) {
  const named = shapes.filter((shape) => isNamed(shape.kind)).map((shape) => shape.properties);
  let number = 1;
  while (named.some(({ name }) => name === `${KIND_NAMES[kind]} ${number}`)) number++;
  const free = palette.find((colour) => !named.some((properties) => properties.colour === colour));
  return { name: `${KIND_NAMES[kind]} ${number}`, colour: free ?? palette[named.length % palette.length] };
}

const measured = new WeakMap();

/** A shape's edges, bounds and area, worked out once. */
export function measure(shape) {
  if (!measured.has(shape)) {
    const [outer, ...holes] = shape.rings.map(ringArea);
    measured.set(shape, {
      edges: shape.rings.flatMap((ring) => edgesOf(ring, isArea(shape.kind))),
      bounds: boundsOf(shape.rings[0]),
      area: isArea(shape.kind) ? holes.reduce((rest, hole) => rest - hole, outer) : 0,
    });
  }
  return measured.get(shape);
}

export function isRectangle(shape) {
  const { edges } = measure(shape);
  const square = ([a, b]) => a[0] === b[0] || a[1] === b[1];
  return (
    isArea(shape.kind) &&
    shape.rings.length === 1 &&
    shape.rings[0].length === 4 &&
    edges.length === 4 &&
    edges.every(square)
  );
}

export function contains(shape, [x, y]) {
  return isArea(shape.kind) && crossingsAt(measure(shape).edges, y).filter((at) => at < x).length % 2 === 1;
}

export const nearOutline = (shape, point, reach) =>
  measure(shape).edges.some(([a, b]) => distance(point, nearestOnEdge(point, a, b)) <= reach);

/** The middle of the widest stretch at half height, which lies inside even an L-shaped room. */
export function labelPlace(shape) {
  const { edges, bounds } = measure(shape);
  const y = (bounds[0][1] + bounds[1][1]) / 2;
  const xs = crossingsAt(edges, y);
  let best = { point: [bounds[0][0], y], width: 0 };
  for (let i = 0; i + 1 < xs.length; i += 2) {
    if (xs[i + 1] - xs[i] > best.width) best = { point: [(xs[i] + xs[i + 1]) / 2, y], width: xs[i + 1] - xs[i] };
  }
  return best;
}

export function toFeatures(shapes) {
  const feature = (kind, type, coordinates, properties) => ({
    type: "Feature",
    properties: { ...properties, kind },
    geometry: { type, coordinates },
  });
  return shapes.flatMap(({ kind, rings, properties }) => {
    if (!isArea(kind)) return [feature(kind, "LineString", rings[0], properties)];
    const closed = rings.map((ring) => [...ring, ring[0]]);
    if (kind !== "room") return [feature(kind, "Polygon", closed, properties)];
    return [
      feature("walkable", "Polygon", closed),
      feature("zone", "Polygon", closed, properties),
      feature("wall", "MultiLineString", closed),
    ];
  });
}

export function fromFeatures(features, palette) {
  const shapes = [];
  for (let i = 0; i < features.length; i++) {
    const room = isRoom(features.slice(i, i + 3));
    const {
      geometry,
      properties: { kind, ...properties },
    } = features[room ? i + 1 : i];
    if (kind === "zone") {
      const identity = newIdentity("zone", shapes, palette);
      properties.name = String(properties.name ?? identity.name);
      properties.colour ??= properties.color;
      if (!/^#[0-9a-f]{6}$/i.test(properties.colour)) properties.colour = identity.colour;
    }
    const parts = geometry.type.startsWith("Multi") ? geometry.coordinates : [geometry.coordinates];
    parts.forEach((part, index) => {
      const rings = isArea(kind) ? part.map((ring) => (same(ring[0], ring.at(-1)) ? ring.slice(0, -1) : ring)) : [part];
      // The parts of one zone add their shares up, so only the first carries it.
      shapes.push(newShape(room ? "room" : kind, rings, index ? { ...properties, share: undefined } : properties));
    });
    if (room) i += 2;
  }
  return shapes;
}

function isRoom(three) {
  if (three.map(({ properties }) => properties.kind).join() !== "walkable,zone,wall") return false;
  return new Set(three.map(({ geometry }) => JSON.stringify(geometry.coordinates))).size === 1;
}
