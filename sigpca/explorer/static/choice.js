// Which components are dropped, and how they are turned. The algebra is that of decomposition/rotation.py.
"use strict";

class Choice {
  constructor() {
    this.count = subject.names.length;
    this.dropped = new Set();
    /** Whether what the cards' components leave unexplained is dropped. */
    this.restDropped = false;
    /** In order: {first, second, degrees}. */
    this.turns = [];
    this.storedLoads = unpackRows(subject.loads, this.count);
    this.loadProducts = unpackRows(subject.loadProducts, this.count);
    this.scoreProducts = unpackRows(subject.scoreProducts, this.count);
    this.update();
  }

  get isEmpty() {
    return !this.dropped.size && !this.restDropped;
  }

  get kept() {
    return range(this.count).filter((index) => !this.dropped.has(index));
  }

  isTurned(index) {
    return this.turns.some(({ first, second }) => index === first || index === second);
  }

  /** Work out all that follows from the turns and from what is dropped. */
  update() {
    const identity = () => range(this.count).map((i) => Float64Array.from(range(this.count), (j) => i === j));
    /** Each component's load as a mix of the stored loads, and its score as a mix of the stored scores. */
    this.loadMixes = identity();
    this.scoreMixes = identity();
    this.shares = [...subject.shares];
    /** The products of the scores as they are now. */
    this.products = this.scoreProducts.map((row) => row.slice());
    for (const turn of this.turns) this.applyTurn(turn);

    /** For each channel, the weights of the stored scores in what is dropped; or, without the rest, kept. */
    this.weights = range(CHANNELS).map(() => new Float64Array(this.count));
    for (const index of this.restDropped ? this.kept : this.dropped) {
      const load = weightedSum(this.loadMixes[index], (i) => this.storedLoads[i], CHANNELS);
      this.scoreMixes[index].forEach((part, score) => {
        if (part) this.weights.forEach((weights, channel) => (weights[score] += part * load[channel]));
      });
    }
  }

  applyTurn({ first, second, degrees }) {
    const cos = Math.cos((degrees * Math.PI) / 180),
      sin = Math.sin((degrees * Math.PI) / 180);
    const mixed = (rows, a, b) => rows[first].map((value, i) => a * value + b * rows[second][i]);
    const turnRows = (rows, one, two) => {
      [rows[first], rows[second]] = [mixed(rows, cos * one, sin * one), mixed(rows, -sin * two, cos * two)];
    };
    const linked = range(this.count).filter((i) => i === first || i === second || this.isCorrelated(i));

    // Loads keep unit length, and the scores take up the difference.
    const [one, two] = [mixed(this.loadMixes, cos, sin), mixed(this.loadMixes, -sin, cos)].map((mix) => {
      const products = weightedSum(mix, (i) => this.loadProducts[i], this.count);
      return Math.sqrt(products.reduce((sum, value, i) => sum + value * mix[i], 0));
    });
    turnRows(this.loadMixes, 1 / one, 1 / two);
    turnRows(this.scoreMixes, one, two);
    turnRows(this.products, one, two);
    this.products = this.products.map((row, i) => row.map((_, j) => this.products[j][i]));
    turnRows(this.products, one, two);

    const share = linked.reduce((sum, i) => sum + this.shares[i], 0);
    const variance = linked.reduce((sum, i) => sum + this.products[i][i], 0);
    for (const i of linked) this.shares[i] = variance ? (share * this.products[i][i]) / variance : 0;
  }

  isCorrelated(i) {
    const limit = (j) => 1e-9 * this.spread(i) * this.spread(j);
    return this.products[i].some((product, j) => j !== i && Math.abs(product) > limit(j));
  }

  /** Return a score's standard deviation. */
  spread(index) {
    return Math.sqrt(Math.max(this.products[index][index], 0));
  }
}

const choice = hasComponents ? new Choice() : null;
