// The review: one class's crops at a time, a sheet of twelve beside its artwork.
//
// `host` gives the pictures, as for the Viewer, and `host.save()`, which resolves to a message.

const SHEET = 12;
const KEYS = [
  ["A", "accept"],
  ["X", "reject"],
  ["N", "rename"],
  ["U", "undo"],
  ["Enter", "open"],
  ["← →", "move"],
  ["Shift A", "accept the rest"],
];

class Review {
  constructor(content, judgements, host) {
    Object.assign(this, { content, judgements, host });
    const byClass = groupBy(content.hits, (hit) => hit.class);
    this.queues = new Map([...byClass].sort(([a], [b]) => a - b));
    this.viewer = new Viewer(content, host);
    this.cards = new Map();
    this.parts = {
      chips: el("nav.chips", { "aria-label": "Classes" }),
      reference: el("div.reference"),
      estimates: el("div.estimates"),
      grid: el("div.sheet"),
      pager: el("div.pager"),
      progress: el("b.progress"),
      undo: button("button", "Undo", () => this.undo()),
      message: el("p.message", { role: "status" }),
      picker: el("dialog.picker", { "aria-label": "Rename" }),
    };
    this.element = el("div.review", { tabindex: -1 }, this.layout());
    // Redrawing can remove the element that has the focus, and with it the keys.
    for (const dialog of [this.viewer.dialog, this.parts.picker]) {
      dialog.addEventListener("close", () => this.focus());
    }
    if (content.hits.length) {
      const [first] = this.queues.values();
      this.moveTo(this.nextOpen() ?? first[0]);
      judgements.listeners.push(() => this.say(""));
    }
  }

  layout() {
    const { chips, reference, estimates, grid, pager, progress, undo, message, picker } = this.parts;
    if (!this.content.hits.length) {
      return el("div.panel", {}, el("h2", {}, "There is nothing to review"), this.nearMissHint());
    }
    const file = el("input", { type: "file", accept: ".json", hidden: "", change: () => this.load(file) });
    const load = button("button", "Load", () => file.click(), { title: "Load a saved review.json" });
    const save = button("button.primary", "Save review.json", () => this.save());
    const keys = KEYS.map(([key, action]) => el("span", {}, el("kbd", {}, key), action));
    const help =
      "Accept a crop that shows this class, rename one that shows another, and reject one that " +
      "shows none of them. Tap a crop to see it in its picture. You needn't judge them all.";
    return [
      chips,
      el("div.desk", {}, el("aside.panel", {}, reference, estimates), el("div", {}, grid, pager)),
      el("p.keys", {}, keys),
      el("p.note", {}, help),
      this.nearMissHint(),
      el("div.toolbar", {}, message, progress, undo, load, save, file),
      this.viewer.dialog,
      picker,
    ];
  }

  nearMissHint() {
    const { threshold, modelThreshold } = this.content;
    const lower = Math.max(0.05, Math.floor(modelThreshold * 8) / 20);
    if (threshold < modelThreshold || lower >= threshold) return null;
    return el(
      "p.note.hint",
      {},
      `Marks that scored under ${threshold} aren't here, and they teach the model most. `,
      "To judge them too, search again with ",
      el("code", {}, `--threshold ${lower}`),
      " and this folder as ",
      el("code", {}, "--out"),
      ". Your judgements are kept.",
    );
  }

  // Where the cursor is.

  get queue() {
    return this.queues.get(this.current.class);
  }

  get sheetStart() {
    return Math.floor(this.queue.indexOf(this.current) / SHEET) * SHEET;
  }

  get sheet() {
    return this.queue.slice(this.sheetStart, this.sheetStart + SHEET);
  }

  firstOpen(hits) {
    return hits.find((hit) => !this.judgements.of(hit));
  }

  /** The first unjudged hit of the class that has had the fewest sheets, so classes take turns. */
  nextOpen() {
    const open = [...this.queues.values()]
      .map((queue) => ({ queue, at: queue.findIndex((hit) => !this.judgements.of(hit)) }))
      .filter(({ at }) => at >= 0)
      .sort((a, b) => Math.floor(a.at / SHEET) - Math.floor(b.at / SHEET));
    return open[0]?.queue[open[0].at];
  }

  moveTo(hit) {
    this.current = hit ?? this.current;
    this.draw();
    if (this.viewer.dialog.open) this.open();
  }

  /** Move, as a key or a button does, and bring the cursor into view. */
  goTo(hit) {
    this.moveTo(hit);
    this.cards.get(this.current).scrollIntoView({ block: "nearest" });
    this.focus();
  }

  step(count) {
    this.goTo(this.queue[this.queue.indexOf(this.current) + count]);
  }

  advance() {
    const later = this.sheet.slice(this.sheet.indexOf(this.current));
    this.goTo(this.firstOpen(later) ?? this.firstOpen(this.sheet) ?? this.nextOpen());
  }

  focus() {
    if (!this.element.querySelector("dialog[open]")) this.element.focus({ preventScroll: true });
  }

  // What the reviewer does.

  judge(verdict, classIndex = this.current.class) {
    this.judgements.set([[this.current, { verdict, class: classIndex }]]);
    this.advance();
  }

  /** A card's own button. Nothing moves under the finger, and a second tap clears the card. */
  tap(hit, verdict, classIndex = hit.class) {
    const old = this.judgements.of(hit);
    const isRepeat = old?.verdict === verdict && old.class === classIndex;
    this.judgements.set([[hit, isRepeat ? null : { verdict, class: classIndex }]]);
    this.moveTo(hit);
  }

  acceptRest() {
    const open = this.sheet.filter((hit) => !this.judgements.of(hit));
    this.judgements.set(open.map((hit) => [hit, { verdict: "accepted", class: hit.class }]));
    this.advance();
  }

  undo() {
    this.goTo(this.judgements.undo());
  }

  rename(choose = (index) => this.judge("accepted", index)) {
    const others = this.content.classes.filter((one) => one.index !== this.current.class);
    pickClass(this.parts.picker, others, this.host.image(this.current.crop), choose);
  }

  open() {
    const judgement = this.judgements.of(this.current);
    this.viewer.show(this.content.sources[this.current.source], this.current, [
      judgement && el("span.note", {}, this.verdictText(this.current)),
      button("button.accept", "Accept", () => this.judge("accepted")),
      button("button.reject", "Reject", () => this.judge("rejected")),
      this.content.classes.length > 1 && button("button", "Rename", () => this.rename()),
    ]);
  }

  async save() {
    this.focus();
    if (!this.judgements.count) return this.say("Judge some crops first.");
    this.say(await this.host.save());
  }

  async load(input) {
    const [file] = input.files;
    if (!file) return;
    let records;
    try {
      records = recordsOfReview(JSON.parse(await file.text()));
    } catch {
      return this.say(`${file.name} is not a review.json.`);
    } finally {
      input.value = "";
    }
    const { pairs, unmatched } = this.judgements.match(records);
    this.judgements.set(pairs);
    this.goTo(this.nextOpen());
    const rest = unmatched.length ? ` Left out ${unmatched.length} of other files or boxes.` : "";
    this.say(`Loaded ${plural(pairs.length, "judgement")}.${rest}`);
  }

  say(text) {
    this.parts.message.textContent = text;
  }

  onKey(event) {
    if (!this.current || this.parts.picker.open || event.altKey) return;
    const key = event.key.toLowerCase();
    const columns = () => getComputedStyle(this.parts.grid).gridTemplateColumns.split(" ").length;
    const moves = {
      arrowleft: () => this.step(-1),
      arrowright: () => this.step(1),
      arrowup: () => this.step(-columns()),
      arrowdown: () => this.step(columns()),
    };
    const plain = {
      ...moves,
      a: () => (event.shiftKey ? this.acceptRest() : this.judge("accepted")),
      x: () => this.judge("rejected"),
      n: () => this.content.classes.length > 1 && this.rename(),
      u: () => this.undo(),
    };
    if (!event.target.closest("button, a, video")) {
      plain.enter = () => (this.viewer.dialog.open ? this.viewer.dialog.close() : this.open());
    }
    const withControl = { z: () => this.undo(), s: () => this.save() };
    const action = (event.ctrlKey || event.metaKey ? withControl : plain)[key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || key in moves) action(); // A key held down judges nothing unseen.
  }

  // Drawing.

  verdictText(hit) {
    const judgement = this.judgements.of(hit);
    if (!judgement) return "";
    const isRenamed = judgement.class !== hit.class;
    return isRenamed ? `→ ${this.content.classes[judgement.class].name}` : judgement.verdict;
  }

  draw() {
    const { grid, progress, undo } = this.parts;
    if (!this.cards.has(this.current)) {
      this.cards = new Map(this.sheet.map((hit) => [hit, this.card(hit)]));
      fill(grid, [...this.cards.values()]);
      this.drawReference();
    }
    for (const [hit, card] of this.cards) {
      const judgement = this.judgements.of(hit);
      const isRenamed = judgement && judgement.class !== hit.class;
      card.dataset.state = isRenamed ? "renamed" : (judgement?.verdict ?? "open");
      card.setAttribute("aria-current", hit === this.current);
      card.querySelector(".verdict").textContent = this.verdictText(hit);
    }
    progress.textContent = `${number(this.judgements.count)} of ${number(this.content.hits.length)} judged`;
    undo.disabled = !this.judgements.canUndo;
    this.drawChips();
    this.drawPager();
    this.drawEstimates();
  }

  card(hit) {
    const place = placeOf(this.content.sources[hit.source], hit);
    const action = (label, sign, click) =>
      button(`button.${label.toLowerCase()}`, sign, click, { "aria-label": label, title: label });
    const open = () => {
      this.moveTo(hit);
      this.open();
    };
    const rename = () => {
      this.moveTo(hit);
      this.rename((index) => this.tap(hit, "accepted", index));
    };
    return el(
      "div.card",
      { "data-id": hit.id },
      button("button.crop", this.host.image(hit.crop), open, { title: place, "aria-label": `Open ${place}` }),
      el("span.score", {}, hit.score.toFixed(2)),
      el("bdi.verdict"),
      el(
        "div.actions",
        { click: () => this.focus() },
        action("Accept", "✓", () => this.tap(hit, "accepted")),
        action("Reject", "✕", () => this.tap(hit, "rejected")),
        this.content.classes.length > 1 && action("Rename", "Aa", rename),
      ),
    );
  }

  drawReference() {
    const { name, artwork, bestCrop } = this.content.classes[this.current.class];
    const pictures = artwork.map((src) => el("img", { src, alt: "Artwork" }));
    fill(
      this.parts.reference,
      el("div.artwork", {}, artwork.length ? pictures : this.host.image(bestCrop)),
      el("div", {}, el("h2", {}, el("bdi", {}, name)), el("span.note", {}, artwork.length ? "Artwork" : "Its best-scoring crop")),
    );
  }

  drawChips() {
    const chips = [...this.queues].map(([index, queue]) => {
      const judged = queue.filter((hit) => this.judgements.of(hit)).length;
      const label = [el("bdi", {}, this.content.classes[index].name), el("small", {}, `${judged}/${queue.length}`)];
      const choose = () => this.goTo(this.firstOpen(queue) ?? queue[0]);
      return button("button", label, choose, { "aria-current": queue === this.queue });
    });
    const row = fill(this.parts.chips, chips);
    const chosen = row.querySelector("[aria-current]");
    row.scrollLeft = chosen.offsetLeft - (row.clientWidth - chosen.clientWidth) / 2;
  }

  drawPager() {
    const { queue, sheet, sheetStart } = this;
    const turn = (label, sign, hit) =>
      button("button", sign, () => this.goTo(hit), { "aria-label": label, disabled: !hit });
    const open = sheet.filter((hit) => !this.judgements.of(hit)).length;
    const next = this.nextOpen();
    let onward = el("b", {}, "All are judged.");
    if (open) onward = button("button.accept", `Accept the other ${open}`, () => this.acceptRest());
    else if (next) onward = button("button.primary", "Next sheet", () => this.goTo(next));
    if (open === sheet.length) onward.textContent = `Accept all ${open}`;
    fill(
      this.parts.pager,
      turn("Earlier sheet", "‹", queue[sheetStart - SHEET]),
      el("span", {}, `${sheetStart + 1}–${sheetStart + sheet.length} of ${number(queue.length)}`),
      turn("Later sheet", "›", queue[sheetStart + SHEET]),
      onward,
    );
  }

  drawEstimates() {
    const from = Math.max(this.content.threshold, this.content.modelThreshold);
    const reported = (hits) => hits.filter((hit) => hit.score >= from);
    const own = estimatePrecision(reported(this.queue), this.judgements);
    const all = estimatePrecision(reported(this.content.hits), this.judgements);
    const line = (label, one) => {
      const range = one && one.high > one.low && el("small", {}, `${percent(one.low)}–${percent(one.high)}`);
      return el("p", {}, el("span", {}, label), el("b", {}, one ? percent(one.share) : "–"), range);
    };
    fill(
      this.parts.estimates,
      el("h3", { title: "The share of hits that are right, with a 95% interval" }, `Estimated precision, from a score of ${from}`),
      line("This class", own),
      all?.classes > 1 && line(`${all.classes} classes`, all),
    );
  }
}
