// A recording's labels in time order, one typed array a column. `track.py` writes the format.

const ARRAYS = { float64: Float64Array, float32: Float32Array, int32: Int32Array, uint8: Uint8Array };
// Clocks past 2001 in Unix seconds are dates; smaller ones count from the logger's start.
const FIRST_DATE = 1e9;

export const count = (number) => number.toLocaleString("en");

export function duration(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export class Track {
  constructor(buffer) {
    const headerBytes = new DataView(buffer).getUint32(0, true);
    Object.assign(this, JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, headerBytes))));
    let offset = 4 + headerBytes;
    for (const [name, type] of this.columns) {
      const bytes = this.length * ARRAYS[type].BYTES_PER_ELEMENT;
      this[name] = new ARRAYS[type](buffer.slice(offset, offset + bytes));
      offset += bytes;
    }
    this.duration = Math.max(this.clock[this.length - 1], 1e-3);
  }

  /** The row nearest to a moment of the playing clock. */
  rowAt(moment) {
    let [low, high] = [0, this.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.clock[middle] <= moment) low = middle;
      else high = middle;
    }
    return moment - this.clock[low] <= this.clock[high] - moment ? low : high;
  }

  /** The first and last row of the stay in one zone that holds `row`. */
  visit(row) {
    const same = (other) => this.zone[other] === this.zone[row] && this.seq[other] === this.seq[row];
    let [first, last] = [row, row];
    while (same(first - 1)) first--;
    while (same(last + 1)) last++;
    return [first, last];
  }

  /** The row of a frame number, in the same file as `near`; -1 if there is none. */
  rowOfFrame(frame, near) {
    return this.frame.findIndex((other, row) => other === frame && this.file[row] === this.file[near]);
  }

  position = (row) => [this.x[row], this.y[row]];
  colour = (row) => this.zones[this.zone[row]]?.colour ?? this.plainColour;
  sourceOf = (row) => this.sources[this.source[row]];

  describeFrame(row) {
    const t = this.t[row];
    const isDate = t > FIRST_DATE && t < 10 * FIRST_DATE;
    const time = isDate
      ? `${new Date(t * 1000).toISOString().slice(0, 21).replace("T", " ")} UTC`
      : `${t.toFixed(2)} s`;
    const file = this.files.length > 1 ? ` · ${this.files[this.file[row]]}` : "";
    return `Frame ${this.frame[row]} · ${time}${file}`;
  }

  describeLabel(row) {
    const source = this.sourceOf(row);
    if (source === "excluded") return "Excluded";
    const zone = this.zones[this.zone[row]]?.name ?? "No zone";
    const sure = this.zone[row] >= 0 ? `${Math.round(100 * this.confidence[row])}%` : "";
    const radius = Number.isFinite(this.radius[row]) ? ` ± ${this.radius[row].toFixed(2)}` : "";
    const place = `${this.x[row].toFixed(2)}, ${this.y[row].toFixed(2)}${radius} m`;
    return [zone, source === "model" ? sure : source, place].filter(Boolean).join(" · ");
  }
}
