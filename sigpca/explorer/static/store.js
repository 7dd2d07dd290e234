// The samples in the page. samples.py describes how they are packed.
"use strict";

const about = JSON.parse(byId("about").textContent);
const { channels, subject } = about;
const ROWS = about.time.rows,
  CHANNELS = channels.names.length;
const hasComponents = subject.kind === "components";

/** Every sample of some or all tiles; and, of a long recording, all of it at a lower rate. */
const [exactLayer, smoothLayer] = about.layers.map(({ step, size, tiles, ranges }, number) => {
  const codes = new (size === 1 ? Uint8Array : Uint16Array)(tiles.length * about.tile * about.width);
  const bytes = new Uint8Array(codes.buffer);
  let offset = 0;
  for (const holder of document.querySelectorAll(`script[data-layer="${number}"]`)) {
    offset += decodeInto(holder.textContent, bytes, offset);
  }
  const length = Math.ceil(ROWS / step);
  const slots = new Int32Array(Math.ceil(length / about.tile)).fill(-1);
  tiles.forEach((tile, slot) => (slots[tile] = slot));
  return { step, length, tiles, slots, codes, gap: 256 ** size - 1, ranges: unpack(ranges) };
});

/** The points that stand for the rows from `from` to `to`: about `most` of them at most. */
class Points {
  constructor(from, to, most) {
    from = Math.max(Math.floor(from), 0);
    to = Math.min(Math.ceil(to) + 1, ROWS);
    this.runs = [];
    this.columns = new Map();
    /** One in this many of the stored points is taken. */
    this.stride = 1;
    this.isThinned = to - from > most;
    if (this.isThinned) {
      const layer = smoothLayer ?? exactLayer;
      // A power of two, so that the same points are taken while scrolling.
      this.stride = 2 ** Math.max(Math.ceil(Math.log2((to - from) / layer.step / most)), 0);
      this.addRun(layer, from, to);
    } else {
      const isExact = (row) => exactLayer.slots[Math.floor(row / about.tile)] >= 0;
      for (let start = from, stop = from; start < to; start = stop) {
        while (stop < to && isExact(stop) === isExact(start)) stop += about.tile - (stop % about.tile);
        this.addRun(isExact(start) ? exactLayer : smoothLayer, start, Math.min(stop, to));
      }
    }
    this.smoothed = this.runs.some((run) => run.layer === smoothLayer);
    /** The row of each point. */
    this.rows = new Float64Array(this.runs.reduce((count, run) => count + run.rows.length, 0));
    this.runs.reduce((offset, run) => (this.rows.set(run.rows, offset), offset + run.rows.length), 0);
  }

  addRun(layer, from, to) {
    const { stride } = this,
      span = layer.step * stride,
      first = Math.round(from / span);
    const count = Math.max(Math.min(Math.round(to / span), Math.ceil(layer.length / stride)) - first, 0);
    const rows = new Float64Array(count),
      codesAt = new Int32Array(count),
      rangesAt = new Int32Array(count);
    for (let i = 0; i < count; i++) {
      // Points at uneven distances show a fast rhythm as a band, where even ones would show a false slow one.
      const jitter = (Math.imul(Math.imul(first + i, first + i + 1), 0x9e3779b1) >>> 8) % stride;
      const point = Math.min((first + i) * stride + jitter, layer.length - 1);
      const slot = layer.slots[Math.floor(point / about.tile)];
      rows[i] = point * layer.step + (layer.step - 1) / 2;
      codesAt[i] = (slot * about.tile + (point % about.tile)) * about.width;
      rangesAt[i] = 2 * slot * about.width;
    }
    this.runs.push({ layer, rows, codesAt, rangesAt });
  }

  /** Return one stored column at these points, with NaN in its gaps. */
  column(index) {
    if (!this.columns.has(index)) this.columns.set(index, this.unpacked(index));
    return this.columns.get(index);
  }

  unpacked(index) {
    const values = new Float64Array(this.rows.length);
    let next = 0;
    for (const {
      layer: { codes, ranges, gap },
      codesAt,
      rangesAt,
    } of this.runs) {
      for (let i = 0; i < codesAt.length; i++) {
        const code = codes[codesAt[i] + index],
          at = rangesAt[i] + 2 * index;
        values[next++] = code === gap ? NaN : ranges[at] + code * ranges[at + 1];
      }
    }
    return values;
  }
}

let lastPoints;

/** Return the points for these rows. While the view is still, they are the same, and are unpacked once. */
function pointsFor(from, to, most) {
  const points = new Points(from, to, most);
  const key = ({ rows, stride, isThinned }) =>
    `${rows[0]} ${rows.at(-1)} ${rows.length} ${stride} ${isThinned}`;
  if (!lastPoints || key(lastPoints) !== key(points)) lastPoints = points;
  return lastPoints;
}

/** Return how many of these sorted values are under `value`. */
function countUnder(sorted, value) {
  let low = 0,
    high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
