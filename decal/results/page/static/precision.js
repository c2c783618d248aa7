// Estimates precision from a review. Doubtful hits are judged first, so the plain share of accepted
// ones would be too low: each class's band of scores is a stratum, weighted by all of its hits.

/** {share, low, high, judged} with a 95% interval, over the classes that have a judgement. */
function estimatePrecision(hits, judgements) {
  const sums = { hits: 0, right: 0, expected: 0, variance: 0, judged: 0, surelyRight: 0, classes: 0 };
  for (const own of groupBy(hits, (hit) => hit.class).values()) {
    const strata = [...groupBy(own, (hit) => hit.band)].map(([band, members]) => {
      const judged = members.filter((hit) => judgements.of(hit));
      const right = judged.filter((hit) => isRight(hit, judgements.of(hit))).length;
      return { band, size: members.length, judged: judged.length, right };
    });
    const sampled = strata.filter((stratum) => stratum.judged);
    if (!sampled.length) continue;
    sums.classes += 1;
    for (const { band, size, judged, right } of strata) {
      // A band with no judgement yet takes its rate from the nearest that has one.
      const [nearest] = sampled.sort((a, b) => Math.abs(a.band - band) - Math.abs(b.band - band));
      const open = size - judged;
      const rate = (right + 0.5) / (judged + 1);
      sums.hits += size;
      sums.judged += judged;
      sums.surelyRight += right;
      sums.right += right + (open * nearest.right) / nearest.judged;
      // The interval is from the mean and variance of a beta-binomial count, by Jeffreys' prior.
      sums.expected += right + open * rate;
      sums.variance += (open * rate * (1 - rate) * (judged + 1 + open)) / (judged + 2);
    }
  }
  if (!sums.judged) return null;
  const margin = 1.96 * Math.sqrt(sums.variance);
  const most = sums.surelyRight + sums.hits - sums.judged;
  return {
    share: sums.right / sums.hits,
    low: Math.max(sums.surelyRight, Math.min(sums.right, sums.expected - margin)) / sums.hits,
    high: Math.min(most, Math.max(sums.right, sums.expected + margin)) / sums.hits,
    judged: sums.judged,
    classes: sums.classes,
  };
}

/** A renamed hit was a mark, but the model was wrong about it. */
function isRight(hit, judgement) {
  return judgement.verdict === "accepted" && judgement.class === hit.class;
}
