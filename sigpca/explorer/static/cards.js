// A card for each component; or, for a cleaning, a summary with the maps of what was removed.
"use strict";

const span = (className, text = "") => element("span", { className }, text);
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

/** The spectrum of a mix of the stored scores, from their cross-spectra. */
function spectrumOf(mix) {
  const used = range(mix.length).filter((i) => mix[i]);
  return cards.crossSpectra.map((products) => {
    let power = 0;
    for (const i of used) {
      for (const j of used)
        power += mix[i] * mix[j] * products[i < j ? (j * (j + 1)) / 2 + i : (i * (i + 1)) / 2 + j];
    }
    return power;
  });
}

class Card {
  constructor(index) {
    this.index = index;
    [this.share, this.label, this.state, this.reason] = ["share", "label", "state", "reason"].map((name) =>
      span(name),
    );
    [this.map, this.score, this.spectrum] = ["map", "score", "spectrum"].map((className) =>
      element("canvas", { className }),
    );
    this.score.title = "Its score in the time shown";
    this.spectrum.title = "Its spectrum";
    const head = span("head");
    head.append(
      element("strong", {}, subject.names[index] ?? "Residual"),
      this.share,
      this.label,
      this.state,
    );
    const pictures = this.isRest ? [] : [this.map, this.score, this.spectrum];
    this.button = element(
      "button",
      { className: "card", onclick: () => this.toggle() },
      head,
      ...pictures,
      this.reason,
    );
  }

  /** Whether this card stands for all that the others leave. */
  get isRest() {
    return this.index === choice.count;
  }

  toggle() {
    if (this.isRest) choice.restDropped = !choice.restDropped;
    else if (!choice.dropped.delete(this.index)) choice.dropped.add(this.index);
    choiceChanged();
  }

  describe() {
    const { index } = this,
      isDropped = this.isRest ? choice.restDropped : choice.dropped.has(index);
    const [label, reason] = this.isRest
      ? ["", "all that the components leave; drop it to keep only their sum"]
      : choice.isTurned(index)
        ? ["", "turned by hand"]
        : subject.verdicts[index];
    const share = percent(this.isRest ? subject.restShare : choice.shares[index]);
    // Writing the same text again would lay out every card again.
    if (this.describedAs === `${isDropped} ${share} ${reason}`) return;
    this.describedAs = `${isDropped} ${share} ${reason}`;
    this.button.classList.toggle("dropped", isDropped);
    this.button.ariaPressed = isDropped;
    this.state.textContent = isDropped ? "✕ Dropped" : "✓ Kept";
    this.share.textContent = share;
    this.label.textContent = label;
    this.reason.textContent = reason.charAt(0).toUpperCase() + reason.slice(1);
  }

  draw() {
    const { index } = this,
      drawnAs = `${choice.loadMixes[index]} ${this.button.clientWidth}`;
    if (drawnAs !== this.drawnAs) {
      this.drawnAs = drawnAs;
      drawPattern(this.map, choice.loadMixes[index]);
      if (subject.spectra) drawSpectra(this.spectrum, [[spectrumOf(choice.scoreMixes[index]), SOFT]]);
    }
    const { pen, width, height, ratio } = blank(this.score),
      values = traces.signals.score(index),
      level = mean(values);
    // A quiet stretch of a component that comes and goes must look quiet.
    const gain = (height / 2 - 1) / (Math.max(peak(values, level), 2 * choice.spread(index)) || 1);
    const xs = traces.signals.rows.map((row) => ((row - view.from) / view.span) * width);
    const colour = choice.dropped.has(index) ? ORANGE : BLUE;
    drawLine(pen, xs, values, { level, gain, middle: height / 2, colour, width: 1 / ratio });
  }
}

const cards = {
  all: [],

  start() {
    const { spectra } = subject;
    this.crossSpectra = spectra && unpackRows(spectra.products, spectra.frequencies.length, Float32Array);
    this.all = range(choice.count + subject.hasRest).map((index) => new Card(index));
    byId("cards").append(...this.all.map((card) => card.button));
    byId("keep-all").onclick = () => {
      Object.assign(choice, { dropped: new Set(), restDropped: false });
      choiceChanged();
    };
    byId("drop-suggested").onclick = () => {
      for (const index of this.suggested) choice.dropped.add(index);
      choiceChanged();
    };
    choiceListeners.push(() => this.describe());
    painters.push(() => this.draw());
    // Only the cards in sight are drawn, so scrolling brings others to be.
    addEventListener("scroll", () => this.draw(), { capture: true });
  },

  get suggested() {
    return range(choice.count).filter((index) => subject.verdicts[index][0] && !choice.isTurned(index));
  },

  describe() {
    for (const card of this.all) card.describe();
    const { suggested } = this,
      button = byId("drop-suggested");
    button.textContent = `Drop ${suggested.length > 2 ? `the ${suggested.length} labelled` : suggested.map((i) => subject.names[i]).join(" and ")}`;
    button.hidden = !suggested.length;
    button.disabled = suggested.every((index) => choice.dropped.has(index));
    byId("keep-all").disabled = choice.isEmpty;
  },

  draw() {
    const inSight = ({ button }) => {
      const { top, bottom, left, right, width } = button.getBoundingClientRect();
      return width && bottom > 0 && top < innerHeight && right > 0 && left < innerWidth;
    };
    if (traces.signals) for (const card of this.all.slice(0, choice.count).filter(inSight)) card.draw();
  },
};

function startSummary() {
  const panel = byId("summary"),
    spectrum = element("canvas"),
    { spectra, names } = subject;
  const maps = names.map(() => element("canvas", { className: "map" }));
  if (spectra) panel.append(element("h2", {}, "Spectrum before (grey) and after (blue)"), spectrum);
  if (names.length) {
    const made = names.map((name, i) =>
      element("div", { className: "card" }, element("strong", { className: "head" }, name), maps[i]),
    );
    panel.append(element("h2", {}, "Maps of what was removed"), element("div", { id: "sources" }, ...made));
  }
  panel.append(element("h2", {}, "Findings"));
  panel.append(element("ul", {}, ...about.findings.map((text) => element("li", {}, text))));
  let drawnWidth = 0;
  painters.push(() => {
    if (!panel.clientWidth || panel.clientWidth === drawnWidth) return;
    drawnWidth = panel.clientWidth;
    if (spectra)
      drawSpectra(spectrum, [
        [spectra.before, GREY],
        [spectra.after, BLUE],
      ]);
    maps.forEach((canvas, index) =>
      drawPattern(
        canvas,
        names.map((_, i) => Number(i === index)),
      ),
    );
  });
}
