// The judgements of a review, with undo, and their way to and from stored forms.
//
// A judgement is {verdict, class}. Stored, it is tied to a file's content, the page or moment, and
// the box, and never to an id: ids shift when photos are added.

const SAME_BOX = 0.85; // The IoU from which another search's box is taken for the same one.

/** Of boxes as COCO has them: left, top, width and height. */
function boxIou(a, b) {
  const [width, height] = [0, 1].map((axis) =>
    Math.max(0, Math.min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]) - Math.max(a[axis], b[axis])),
  );
  return (width * height) / (a[2] * a[3] + b[2] * b[3] - width * height);
}

const frameKey = (fingerprint, page, time) => `${fingerprint} ${page ?? ""} ${time ?? ""}`;

/** The judgements in a review.json, as records. It throws if the file is no such thing. */
function recordsOfReview(coco) {
  const images = new Map(coco.images.map((image) => [image.id, image]));
  const names = new Map(coco.categories.map((category) => [category.id, category.name]));
  return coco.annotations
    .filter((annotation) => ["accepted", "rejected"].includes(annotation.review))
    .map(({ image_id, category_id, bbox, score, review }) => {
      const { fingerprint, page, time, file_name } = images.get(image_id);
      const frame = frameKey(fingerprint, page, time);
      const name = names.get(category_id);
      return { frame, file: String(file_name), box: [...bbox], score, name, verdict: review };
    });
}

/** Those of the review.json that lies in the results folder, if one does. */
function folderRecords(content) {
  try {
    return recordsOfReview(content.review);
  } catch {
    return [];
  }
}

class Judgements {
  #judged = new Map(); // By hit. Null where a judgement was taken back.
  #history = [];

  constructor(content) {
    this.content = content;
    this.listeners = [];
    this.hitsByFrame = groupBy(content.hits, (hit) => this.#frameOf(hit));
  }

  #frameOf(hit) {
    const source = this.content.sources[hit.source];
    return frameKey(source.fingerprint ?? source.name, source.page, hit.time);
  }

  of(hit) {
    return this.#judged.get(hit) ?? null;
  }

  get count() {
    return [...this.#judged.values()].filter(Boolean).length;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /** Make [hit, judgement] pairs hold, as one step to undo. */
  set(pairs) {
    if (pairs.length) this.#history.push(pairs.map(([hit]) => [hit, this.of(hit)]));
    this.#apply(pairs);
  }

  /** Take the last step back, and return its first hit. */
  undo() {
    const pairs = this.#history.pop();
    if (pairs) this.#apply(pairs);
    return pairs?.[0][0];
  }

  #apply(pairs) {
    this.restore(pairs);
    for (const listener of this.listeners) listener();
  }

  /** Like `set`, for what was stored: there is no undo, and nobody is told. */
  restore(pairs) {
    for (const [hit, judgement] of pairs) this.#judged.set(hit, judgement);
  }

  /** Pair stored records with this search's hits, one to one, the surest matches first. */
  match(records) {
    const indexOf = new Map(this.content.classes.map((one) => [one.name, one.index]));
    const candidates = [];
    for (const record of records.filter((one) => indexOf.has(one.name))) {
      for (const hit of this.hitsByFrame.get(record.frame) ?? []) {
        const overlap = boxIou(record.box, hit.box);
        const sameClass = indexOf.get(record.name) === hit.class;
        const sameHit = overlap === 1 && record.score === hit.score;
        // Copies of one photo have one fingerprint, and are told apart by name.
        const { name } = this.content.sources[hit.source];
        const sameName = record.file === name || record.file.endsWith(`/${name}`);
        if (overlap >= SAME_BOX && (sameClass || sameHit || record.verdict === "accepted")) {
          const rank = 4 * Number(sameHit) + 2 * Number(sameName) + Number(sameClass) + overlap;
          candidates.push({ record, hit, rank });
        }
      }
    }
    const unmatched = new Set(records);
    const pairs = new Map();
    for (const { record, hit } of candidates.sort((a, b) => b.rank - a.rank)) {
      if (!pairs.has(hit) && unmatched.delete(record)) {
        pairs.set(hit, record.verdict && { verdict: record.verdict, class: indexOf.get(record.name) });
      }
    }
    return { pairs: [...pairs], unmatched: [...unmatched] };
  }

  /** Each judgement in the form that `match` takes. */
  records() {
    return [...this.#judged].map(([hit, judgement]) => ({
      frame: this.#frameOf(hit),
      file: this.content.sources[hit.source].name,
      box: hit.box,
      score: hit.score,
      name: this.content.classes[(judgement ?? hit).class].name,
      verdict: judgement?.verdict ?? null,
    }));
  }

  /** What turns predictions.json into review.json: the fields to set, by annotation id. */
  changes() {
    const judged = [...this.#judged].filter(([, judgement]) => judgement);
    return Object.fromEntries(
      judged.map(([hit, one]) => [hit.id, { review: one.verdict, category_id: one.class + 1 }]),
    );
  }
}
