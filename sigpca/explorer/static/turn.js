// Rotation by hand: a slider on a pair of components, with one score plotted against the other.
"use strict";

const SCATTER_POINTS = 1500;

const turning = {
  start() {
    const [first, second] = (this.menus = [byId("turn-first"), byId("turn-second")]);
    for (const [place, menu] of this.menus.entries()) {
      menu.append(...subject.names.map((name) => element("option", {}, name)));
      menu.selectedIndex = place;
      menu.onchange = () => {
        if (first.selectedIndex === second.selectedIndex)
          this.menus[1 - place].selectedIndex = menu.selectedIndex ? 0 : 1;
        redraw();
      };
    }
    byId("angle").oninput = (event) => this.turn(Number(event.target.value));
    byId("undo-turns").onclick = () => {
      choice.turns = [];
      choiceChanged();
    };
    painters.unshift(() => this.draw());
  },

  get pair() {
    return this.menus.map((menu) => menu.selectedIndex);
  },

  /** The last turn, if it is of the chosen pair. The slider changes that one; earlier turns stay. */
  get current() {
    const last = choice.turns.at(-1),
      [first, second] = this.pair;
    return last?.first === first && last.second === second ? last : null;
  },

  turn(degrees) {
    const [first, second] = this.pair;
    if (this.current) choice.turns.pop();
    if (degrees) choice.turns.push({ first, second, degrees });
    choiceChanged();
  },

  draw() {
    const isOpen = !byId("turning").hidden,
      degrees = this.current?.degrees ?? 0;
    for (const card of cards.all) card.button.hidden = isOpen && !this.pair.includes(card.index);
    if (!isOpen) return;
    byId("angle").value = degrees;
    byId("degrees").textContent = `${degrees}°`;
    byId("undo-turns").disabled = !choice.turns.length;

    const { pen, width, height } = blank(byId("scatter")),
      [first, second] = this.pair;
    const [xs, ys] = this.pair.map((index) => overview.signals.score(index));
    const gain = height / 5 / (Math.hypot(choice.spread(first), choice.spread(second)) || 1);
    fill(pen, "#fff", 0, 0, width, height);
    fill(pen, GREY, 0, height / 2, width, 1);
    fill(pen, GREY, width / 2, 0, 1, height);
    for (const step of range(Math.min(xs.length, SCATTER_POINTS))) {
      // Steps of the golden ratio fall on every phase of a rhythm, where even ones may keep to one.
      const i = xs.length > SCATTER_POINTS ? Math.floor(((step * 0.618034) % 1) * xs.length) : step;
      fill(pen, `${BLUE}70`, width / 2 + xs[i] * gain - 1, height / 2 - ys[i] * gain - 1, 2, 2);
    }
    write(pen, subject.names[first], width - 4, height / 2 - 8, { align: "right" });
    write(pen, subject.names[second], width / 2 + 5, 9);
  },
};
