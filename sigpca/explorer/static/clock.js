// Rows lie evenly along the horizontal axis. This says when each was recorded, and places the ticks.
"use strict";

const clock = {
  knots: unpack(about.time.knots),
  seconds: unpack(about.time.seconds),

  secondsAt(row) {
    return interpolate(row, this.knots, this.seconds);
  },

  rowAt(seconds) {
    return interpolate(seconds, this.seconds, this.knots);
  },

  /** Write a time, with the digits that tell it from one `step` seconds away. */
  format(seconds, step, withDate = false) {
    if (!about.time.timed) return formatNumber(Math.round(seconds), 15);
    const decimals = clamp(Math.ceil(-Math.log10(step) - 1e-9), 0, 9);
    if (about.time.start !== null && step >= 0.001) {
      const date = new Date(Math.round((about.time.start + seconds) * 1000));
      const [day, time] = date.toISOString().split("T");
      const shown = time.slice(0, step >= 60 ? 5 : decimals ? 9 + decimals : 8);
      if (withDate) return `${day} ${shown}`;
      return step >= 86400 ? day : shown === "00:00" ? day.slice(5) : shown;
    }
    const [unit, size] = step >= 86400 ? ["days", 86400] : step >= 3600 ? ["h", 3600] : ["s", 1];
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    return `${numberFormat(digits).format(seconds / size)} ${unit}`;
  },

  /** Return the row and the text of round times between two rows, about `count` of them at most. */
  ticks(from, to, count) {
    const first = this.secondsAt(from),
      last = this.secondsAt(to),
      least = (last - first) / count;
    if (!(least > 0)) return [];
    let step = roundAmount(least * 2.5);
    if (!about.time.timed) step = Math.max(step, 1);
    else if (least > 86400) step = 86400 * roundAmount((least * 2.5) / 86400);
    else if (least > 10) step = CLOCK_STEPS.find((seconds) => seconds >= least);
    const origin = about.time.start ?? 0,
      ticks = [];
    for (
      let i = Math.ceil((origin + first) / step);
      i * step <= origin + last && ticks.length <= 2 * count;
      i++
    ) {
      const seconds = i * step - origin,
        row = this.rowAt(seconds);
      const crowded = ticks.length && row - ticks.at(-1).row < (0.8 * (to - from)) / count;
      // A time inside a pause has no row.
      const paused = about.time.breaks[countUnder(about.time.breaks, row + 1e-6)] - row < 1 - 1e-6;
      if (!crowded && !paused) ticks.push({ row, text: this.format(seconds, step) });
    }
    return ticks;
  },

  /** Write the time of a row, finely enough to tell it from the row `rows` further on. */
  describe(row, rows = 1) {
    const step = ((this.secondsAt(ROWS - 1) - this.secondsAt(0)) / Math.max(ROWS - 1, 1)) * rows;
    const text = this.format(this.secondsAt(row), clamp(step || 1, 1e-9, 60), true);
    return about.time.timed ? text : `sample ${text}`;
  },

  duration(from, to) {
    if (!about.time.timed) return `${formatNumber(Math.round(to - from), 15)} samples`;
    // The row at the end is not part of it, and may come after a pause.
    const seconds = ((this.secondsAt(to - 1) - this.secondsAt(from)) * (to - from)) / (to - 1 - from);
    const units = [
      ["days", 86400],
      ["h", 3600],
      ["min", 60],
    ];
    const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
    return withUnit(seconds / size, unit, 3);
  },
};

const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/** Follow the straight lines through the points (xs, ys), and the outer ones beyond the ends. */
function interpolate(x, xs, ys) {
  const next = clamp(countUnder(xs, x), 1, xs.length - 1),
    run = xs[next] - xs[next - 1];
  return run ? ys[next - 1] + ((x - xs[next - 1]) / run) * (ys[next] - ys[next - 1]) : ys[next];
}
