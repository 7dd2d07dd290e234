// The stacked traces.
"use strict";

const TITLE_HEIGHT = 24,
  LABEL_HEIGHT = 14,
  AXIS_HEIGHT = 20,
  PANEL_GAP = 12,
  TICK_ROOM = 80;
// A score's row is this many standard deviations tall.
const SCORE_HEIGHT = 8;
// With more marks than this in view, they would hide the traces.
const MOST_MARKS = 300;
// Browsers draw a line of one device pixel many times faster than a wider one, which is for this many points.
const FEW_POINTS = 12000;

const traces = {
  canvas: byId("traces"),

  draw(effort) {
    const { pen, width, height, ratio } = blank(this.canvas);
    if (!width) return;
    this.arrange(pen, width, height);
    // A first screen always has every sample.
    this.signals = new Signals(view.from, view.to, view.rowsShown, about.time.page + 2, effort);
    const shown = range(view.rowsShown).map((place) => this.row(Math.round(view.firstRow) + place));
    const points = view.rowsShown * LAYOUTS[view.layout].flat().length * this.signals.rows.length;
    const lineWidth = points <= FEW_POINTS ? 1 : 1 / ratio;
    for (const panel of this.panels) {
      this.drawFrame(pen, panel);
      pen.save();
      pen.beginPath();
      pen.rect(panel.left, TITLE_HEIGHT, this.panelWidth, this.bottom - TITLE_HEIGHT);
      pen.clip();
      this.drawMarks(pen, panel);
      const xs = this.signals.rows.map((row) => this.x(panel, row));
      for (const [key, , colour] of panel.lines) {
        if (key === "removed" && choice?.isEmpty) this.invite(pen, panel);
        else for (const row of shown) this.drawRow(pen, xs, row, key, row.colour ?? colour, lineWidth);
      }
      pen.restore();
    }
    this.drawNames(pen, shown);
    if (view.layout !== "Scores") this.drawScaleBars(pen, shown, width);
  },

  arrange(pen, width, height) {
    const layout = LAYOUTS[view.layout],
      names = view.layout === "Scores" ? subject.names : channels.names;
    pen.font = "11px system-ui, sans-serif";
    this.nameWidth ??= new Map();
    if (!this.nameWidth.has(names))
      this.nameWidth.set(names, peak(names.map((name) => pen.measureText(name).width)));
    this.left = Math.min(this.nameWidth.get(names) + 9, width / 5, 150);
    this.right = width - (view.layout === "Scores" ? 4 : isNarrow() ? 52 : 66);
    this.bottom = height - AXIS_HEIGHT;
    this.panelWidth = (this.right - this.left + PANEL_GAP) / layout.length - PANEL_GAP;
    this.panels = layout.map((lines, i) => ({ lines, left: this.left + i * (this.panelWidth + PANEL_GAP) }));
    this.top = TITLE_HEIGHT + (events.all.length ? LABEL_HEIGHT : 0);
    const room = this.bottom - this.top;
    view.rowsShown = clamp(Math.floor(room / LEAST_ROW_HEIGHT) - 1, 1, view.rowCount);
    view.firstRow = clamp(view.firstRow, 0, view.rowCount - view.rowsShown);
    // Half a row is spare at each end, for the outer channels' peaks.
    this.rowHeight = room / (view.rowsShown + 1);
  },

  x(panel, row) {
    return panel.left + ((row - view.from) / view.span) * this.panelWidth;
  },

  y(index) {
    const offset = (index - Math.round(view.firstRow) + 1) * this.rowHeight;
    return view.firstOnTop ? this.top + offset : this.bottom - offset;
  },

  /** Return the row of the recording and the channel under a place on the canvas, or null. */
  locate(x, y) {
    const panel = this.panels.find(({ left }) => x >= left && x <= left + this.panelWidth);
    const place = Math.round((view.firstOnTop ? y - this.top : this.bottom - y) / this.rowHeight) - 1;
    if (!panel) return null;
    const share = (x - panel.left) / this.panelWidth;
    const index = Math.round(view.firstRow) + clamp(place, 0, view.rowsShown - 1);
    return { share, row: view.from + share * view.span, index };
  },

  /** Return one row's name, signals, and the amount that fills it. */
  row(index) {
    if (view.layout === "Scores") {
      const colour = choice.dropped.has(index) ? ORANGE : BLUE,
        stored = this.signals.score(index),
        score = view.hidesDrift ? withoutDrift(stored) : stored;
      const height = SCORE_HEIGHT * choice.spread(index) || 1;
      return { index, name: subject.names[index], score, colour, height, levels: { score: mean(score) } };
    }
    const values = this.signals.channel(index),
      height = channels.heights[index];
    if (view.hidesDrift) for (const key in values) values[key] = withoutDrift(values[key]);
    // A trace keeps the data's level, or zero, unless that would take it out of its row.
    const near = (level, usual) => (Math.abs(level - usual) * view.gain < height ? usual : level);
    const result = mean(values.result),
      data = mean(values.data, result);
    const levels = { data, result: near(result, data), removed: near(mean(values.removed), 0) };
    return { index, name: channels.names[index], unused: channels.unused[index], ...values, height, levels };
  },

  drawRow(pen, xs, row, key, colour, width) {
    const gain = (view.gain * this.rowHeight) / row.height;
    drawLine(pen, xs, row[key], { level: row.levels[key], gain, middle: this.y(row.index), colour, width });
  },

  invite(pen, panel) {
    const x = panel.left + this.panelWidth / 2,
      y = (TITLE_HEIGHT + this.bottom) / 2;
    const look = { align: "center", size: 13, most: this.panelWidth };
    write(pen, "Nothing is removed yet.", x, y - 10, look);
    write(pen, "Click a component to drop it.", x, y + 10, look);
  },

  drawFrame(pen, panel) {
    let x = panel.left;
    for (const [, title, colour] of panel.lines) {
      write(pen, title, x, 11, { colour, size: 13, bold: true });
      x += pen.measureText(title).width + 14;
    }
    fill(pen, "#fafbfc", panel.left, TITLE_HEIGHT, this.panelWidth, this.bottom - TITLE_HEIGHT);
    for (const { row, text } of clock.ticks(view.from, view.to, Math.max(this.panelWidth / TICK_ROOM, 1))) {
      const at = Math.round(this.x(panel, row)),
        margin = 3 * text.length;
      fill(pen, LIGHT, at, TITLE_HEIGHT, 1, this.bottom - TITLE_HEIGHT + 3);
      const place = clamp(at, panel.left + margin, panel.left + this.panelWidth - margin);
      write(pen, text, place, this.bottom + 12, { align: "center" });
    }
  },

  /** Draw the bad spans, the breaks and the events. */
  drawMarks(pen, panel) {
    const height = this.bottom - TITLE_HEIGHT,
      inView = (start, stop) => stop > view.from && start < view.to;
    const band = (colour, start, stop, top, tall) => {
      const left = this.x(panel, Math.max(start - 0.5, view.from)),
        right = this.x(panel, Math.min(stop - 0.5, view.to));
      fill(pen, colour, Math.min(left, (left + right) / 2 - 1.5), top, Math.max(right - left, 3), tall);
    };
    for (const [start, stop] of about.time.badSpans) {
      if (inView(start, stop)) band("#0000001c", start, stop, TITLE_HEIGHT, height);
    }
    const breaks = about.time.breaks.filter((row) => inView(row, row));
    pen.beginPath();
    for (const row of breaks.length <= MOST_MARKS ? breaks : []) {
      pen.moveTo(this.x(panel, row - 0.5), TITLE_HEIGHT);
      pen.lineTo(this.x(panel, row - 0.5), this.bottom);
    }
    pen.setLineDash([4, 4]);
    Object.assign(pen, { strokeStyle: GREY, lineWidth: 1 });
    pen.stroke();
    pen.setLineDash([]);

    const seen = events.all.filter(({ start, stop }) => inView(start, stop));
    const marked = seen.length <= MOST_MARKS ? seen : seen.filter((event) => event === view.event);
    for (const event of marked) {
      const { start, stop, colour, within } = event;
      if (event === view.event) band(`${colour}22`, start, stop, TITLE_HEIGHT, height);
      for (const channel of view.layout === "Scores" ? [] : within) {
        band(`${colour}38`, start, stop, this.y(channel) - this.rowHeight / 2, this.rowHeight);
      }
      band(colour, start, stop, TITLE_HEIGHT, 3);
    }
    // The middle panel is the result, whose traces leave most room.
    if (panel === this.panels[this.panels.length >> 1]) this.drawLabels(pen, panel, marked);
  },

  /** Name events while there is room: first those that the method found, the largest of them first. */
  drawLabels(pen, panel, marked) {
    const taken = [];
    pen.font = "10px system-ui, sans-serif";
    for (const { start, label } of [...marked].sort((a, b) => b.found - a.found || a.rank - b.rank)) {
      const width = Math.min(pen.measureText(label).width, 90);
      const x = clamp(this.x(panel, start), panel.left, panel.left + this.panelWidth - width);
      if (taken.some(([left, right]) => x < right + 6 && x + width > left - 6)) continue;
      taken.push([x, x + width]);
      write(pen, label, x, TITLE_HEIGHT + 9, { size: 10, most: 90 });
    }
  },

  drawNames(pen, shown) {
    const size = Math.min(Math.floor(this.rowHeight) - 1, 11);
    for (const { name, index, unused } of shown) {
      const look = { colour: unused ? "#8a9096" : INK, align: "right", size, most: this.left - 8 };
      write(pen, name, this.left - 6, this.y(index), look);
    }
  },

  /** Put a bar of a round amount beside each group of channels that share a gain. */
  drawScaleBars(pen, shown, width) {
    const groups = new Map();
    shown = shown.filter((row) => channels.groups[row.index] !== null);
    for (const row of shown)
      groups.set(channels.groups[row.index], [...(groups.get(channels.groups[row.index]) ?? []), row]);
    // A table's columns of one unit may lie far apart, so there each has a bar.
    const eachAlone = groups.size > 1 && !channels.firstOnTop;
    for (const rows of eachAlone ? shown.map((row) => [row]) : groups.values()) {
      const { index, height } = rows[Math.floor(rows.length / 2)],
        gain = (view.gain * this.rowHeight) / height;
      const tallest = groups.size === 1 ? Math.max(this.rowHeight, 30) : 0.85 * this.rowHeight;
      const amount = roundAmount(tallest / gain),
        y = this.y(index);
      fill(pen, INK, this.right + 4, y - (amount * gain) / 2, 2, amount * gain);
      const look = { colour: INK, size: 10, most: width - this.right - 9 };
      const [number, unit] = [formatNumber(amount), channels.units[index]];
      pen.font = "10px system-ui, sans-serif";
      if (pen.measureText(`${number} ${unit}`).width <= look.most) {
        write(pen, `${number} ${unit}`, this.right + 9, y, look);
      } else if (rows.length * this.rowHeight > 24) {
        [number, unit].forEach((text, line) => write(pen, text, this.right + 9, y - 6 + 12 * line, look));
      } else {
        write(pen, number, this.right + 9, y, look);
      }
    }
  },
};

/** Say where the view is, and whether it shows less than every sample. */
function showStatus() {
  const { smoothed, stride } = traces.signals.points,
    first = Math.round(view.firstRow);
  const end = about.time.stacked ? ", epochs end to end" : ` ${about.time.zone}`.trimEnd();
  byId("position").textContent =
    `${clock.duration(view.from, view.to)} from ${clock.describe(view.from, view.span / 50)}${end}`;
  byId("caveat").textContent =
    stride > 1
      ? "Zoom in to see brief events: only some samples are drawn."
      : smoothed
        ? `Smoothed here. For every sample, make the page with --start ${Math.floor(clock.secondsAt(view.from))}`
        : "";
  byId("drift").ariaPressed = view.hidesDrift;
  byId("paging").hidden = view.rowsShown === view.rowCount;
  byId("rows-shown").textContent = `${first + 1}–${first + view.rowsShown} of ${view.rowCount}`;
  for (const button of byId("layouts").children) button.ariaPressed = button.textContent === view.layout;
}

/** Give the values under the pointer. */
function showReadout(place) {
  const { rows } = traces.signals;
  byId("readout").textContent = "";
  if (!place || !rows.length || view.layout === "Scores") return;
  const next = Math.min(countUnder(rows, place.row), rows.length - 1);
  const point = next && place.row - rows[next - 1] < rows[next] - place.row ? next - 1 : next;
  const { data, result } = traces.signals.channel(place.index),
    { index } = place;
  // As many digits as tell apart a hundredth of the row's height.
  const digits = (value) =>
    clamp(Math.ceil(Math.log10(Math.abs(value) / channels.heights[index])) + 3 || 1, 1, 12);
  const [before, after] = [data[point], result[point]].map((value) => formatNumber(value, digits(value)));
  const name = channels.unused[index]
    ? `${channels.names[index]} (${channels.unused[index]})`
    : channels.names[index];
  byId("readout").textContent =
    `${name} at ${clock.describe(rows[point])}: ${before} → ${after} ${channels.units[index]}`;
}
