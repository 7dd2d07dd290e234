// The strip that shows the whole recording: the size of the data and of what is removed, and the events.
"use strict";

const OVERVIEW_BINS = 400,
  OVERVIEW_CHANNELS = 16;
// A bin's size is taken from at least this many points.
const BIN_POINTS = 8;

const overview = {
  canvas: byId("overview"),

  /** Find the root mean square in each bin, in rows, about the bin's mean, over an even choice of channels. */
  measure() {
    const used = range(CHANNELS).filter((index) => !channels.unused[index]);
    const count = Math.min(used.length, OVERVIEW_CHANNELS);
    // The same points whatever is dropped, so that the data's outline stays still.
    this.signals ??= new Signals(0, ROWS, 3 * OVERVIEW_CHANNELS, OVERVIEW_BINS * BIN_POINTS * 2);
    const bins = clamp(Math.floor(this.signals.rows.length / BIN_POINTS), 1, OVERVIEW_BINS);
    this.sizes = { data: new Float64Array(bins), removed: new Float64Array(bins) };
    for (const place of range(count)) {
      const index = used[Math.floor((place * used.length) / count)],
        values = this.signals.channel(index);
      for (const [key, sizes] of Object.entries(this.sizes))
        addVariances(values[key], channels.heights[index], sizes);
    }
    for (const sizes of Object.values(this.sizes)) sizes.forEach((sum, bin) => (sizes[bin] = Math.sqrt(sum)));
    // One huge artifact must not flatten all the rest.
    const sorted = this.sizes.data.slice().sort();
    this.top = Math.min(sorted.at(-1), 2 * sorted[Math.floor(0.95 * bins)]) || sorted.at(-1) || 1;
  },

  draw() {
    const { pen, width, height } = blank(this.canvas),
      bottom = height - 16,
      x = (row) => (row / ROWS) * width;
    fill(pen, "#f5f7f9", 0, 0, width, bottom);
    for (const [key, colour] of [
      ["data", "#b9c0c7"],
      ["removed", `${ORANGE}cc`],
    ]) {
      const sizes = this.sizes[key];
      pen.beginPath();
      pen.moveTo(0, bottom);
      sizes.forEach((size, bin) => {
        const y = bottom - Math.min(size / this.top, 1) * (bottom - 6);
        pen.lineTo((bin / sizes.length) * width, y);
        pen.lineTo(((bin + 1) / sizes.length) * width, y);
      });
      pen.lineTo(width, bottom);
      pen.fillStyle = colour;
      pen.fill();
    }
    for (const { start, stop, colour } of events.listed)
      fill(pen, colour, x(start), 0, Math.max(x(stop - start), 1), 4);
    for (const tile of smoothLayer ? exactLayer.tiles : []) {
      fill(pen, INK, x(tile * about.tile), bottom, Math.max(x(about.tile), 1), 2);
    }
    for (const { row, text } of clock.ticks(0, ROWS, width / 110)) {
      fill(pen, GREY, x(row), bottom, 1, 12);
      if (x(row) + 6 * text.length < width) write(pen, text, x(row) + 4, bottom + 10, { size: 10 });
    }
    const wide = Math.max(x(view.span), 4),
      left = clamp(x(view.from + view.span / 2) - wide / 2, 0, width - wide);
    fill(pen, `${BLUE}22`, left, 0, wide, bottom);
    Object.assign(pen, { strokeStyle: BLUE, lineWidth: 2 });
    pen.strokeRect(left + 1, 1, wide - 2, bottom - 2);
  },
};

/** Cut the values into as many bins as there are sums, and add each bin's variance, in this unit, to its sum. */
function addVariances(values, unit, sums) {
  for (let bin = 0, i = 0; bin < sums.length; bin++) {
    let first = 0,
      count = 0,
      sum = 0,
      squares = 0;
    for (const stop = Math.floor(((bin + 1) * values.length) / sums.length); i < stop; i++) {
      if (Number.isNaN(values[i])) continue;
      if (!count++) first = values[i];
      const value = (values[i] - first) / unit;
      sum += value;
      squares += value * value;
    }
    if (count) sums[bin] += Math.max(squares / count - (sum / count) ** 2, 0);
  }
}
