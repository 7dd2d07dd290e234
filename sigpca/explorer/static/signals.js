// The data, the result and what is removed, at some points. They follow decomposition/signals.py.
"use strict";

// The multiplications that one drawing may take: about ten milliseconds' worth.
const WORK = 6e6;
// Unpacking and drawing a value costs as much as this many of them.
const VALUE_WORK = 24;

class Signals {
  /** Take as many points between two rows as can be worked out at once for this many channels. */
  constructor(from, to, channelCount, least, effort = 1) {
    const scores = !choice ? 0 : choice.restDropped ? choice.kept.length : choice.dropped.size;
    const work = (channelCount + scores) * VALUE_WORK + channelCount * scores;
    this.points = pointsFor(from, to, effort * Math.max(WORK / work, least));
    this.rows = this.points.rows;
  }

  /** Return a component's score, after the turns. */
  score(index) {
    return this.mixOfScores(choice.scoreMixes[index]);
  }

  mixOfScores(weights) {
    return weightedSum(weights, (i) => this.points.column(CHANNELS + i), this.rows.length);
  }

  /** Return a channel's data, its result, and their difference. */
  channel(index) {
    const data = this.points.column(index);
    const result = hasComponents ? this.chosen(index, data) : this.points.column(CHANNELS + index);
    const removed = new Float64Array(data.length);
    for (let i = 0; i < data.length; i++) removed[i] = data[i] - result[i];
    return { data, result, removed };
  }

  chosen(index, data) {
    if (choice.isEmpty || !subject.modelled[index]) return data;
    const result = this.mixOfScores(choice.weights[index]),
      level = subject.means[index];
    if (choice.restDropped) {
      for (let i = 0; i < data.length; i++) result[i] += level;
    } else {
      for (let i = 0; i < data.length; i++) result[i] = data[i] - result[i];
    }
    // Flat channels and bad spans are carried through.
    if (subject.flat[index]) return data.map((value, i) => (Number.isNaN(value) ? result[i] : value));
    this.badPoints ??= about.time.badSpans
      .map((span) => span.map((row) => countUnder(this.rows, row)))
      .filter(([first, last]) => last > first);
    for (const [first, last] of this.badPoints) result.set(data.subarray(first, last), first);
    return result;
  }
}
