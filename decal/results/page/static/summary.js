// The summary's long lists. Each shows its first entries, and more on request.

const fileUrl = (path) => path.split("/").map(encodeURIComponent).join("/");
const counted = (count) => el("span.count", {}, number(count));

/** A list of `items` that starts with `first` of them, and grows by `more`. */
function growingList(spec, items, draw, first, more) {
  const list = el(spec);
  const grow = (count) => {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, shown + count).map((item, offset) => draw(item, shown + offset)));
    onward.hidden = list.childElementCount === items.length;
    onward.textContent = `Show more (${number(list.childElementCount)} of ${number(items.length)} shown)`;
  };
  const onward = button("button.more", "", () => grow(more));
  grow(first);
  return [list, onward];
}

class Summary {
  constructor(content, host) {
    Object.assign(this, { content, host });
    this.viewer = new Viewer(content, host);
    this.hitsBySource = groupBy(content.hits, (hit) => hit.source);
    const filter = document.getElementById("filter");
    filter.after(this.viewer.dialog);
    filter.addEventListener("input", () => this.draw(filter.value));
    this.draw("");
  }

  /** Draw the lists, for the files whose names hold `typed`. */
  draw(typed) {
    const fold = (text) => text.normalize().toLowerCase();
    const sources = this.content.sources.filter((one) => fold(one.name).includes(fold(typed)));
    const hits = sources.flatMap((source) => this.hitsBySource.get(source.index) ?? []);
    const byClass = [...groupBy(hits, (hit) => hit.class).values()].sort((a, b) => b.length - a.length);
    const videos = sources.filter((source) => source.seconds != null);
    const part = (id, ...children) => fill(document.getElementById(id), ...children);
    part("videos", growingList("div", videos, (video) => this.player(video), 3, 10));
    part("by-class", byClass.map((own) => this.classSection(own)));
    part("no-hit", this.noHitSection(sources.filter((source) => !this.hitsBySource.has(source.index))));
  }

  /** A link to a picture, which opens it in the viewer. `entries` are stepped through there. */
  link(spec, entries, position, ...children) {
    const click = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.view(entries, position);
    };
    const { source, hit } = entries[position];
    return el(spec, { href: fileUrl(source.picture), title: placeOf(source, hit), click }, ...children);
  }

  view(entries, position) {
    const go = (step) => entries[position + step] && this.view(entries, position + step);
    const turn = (label, sign, step) =>
      button("button", sign, () => go(step), { "aria-label": label, disabled: !entries[position + step] });
    const { source, hit } = entries[position];
    this.viewer.show(source, hit, [
      el("a", { href: fileUrl(source.picture), target: "_blank" }, "Full size"),
      turn("Previous", "‹", -1),
      el("span", {}, `${number(position + 1)} of ${number(entries.length)}`),
      turn("Next", "›", 1),
    ]);
    this.viewer.dialog.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && event.target.tagName !== "VIDEO") go(step);
    };
  }

  /** A tile for each file or page that shows one class, with its best crop. */
  classSection(hits) {
    const { name, index, colour } = this.content.classes[hits[0].class];
    const entries = [...groupBy(hits, (hit) => hit.source)].map(([source, own]) => ({
      source: this.content.sources[source],
      hit: own.reduce((best, hit) => (hit.score > best.score ? hit : best)),
      count: own.length,
    }));
    const tile = ({ source, hit, count }, position) =>
      this.link(
        "a.tile",
        entries,
        position,
        el("span.crop", {}, this.host.image(hit.crop)),
        el("bdi", {}, source.name.split("/").at(-1)),
        el("small", {}, [source.page && `page ${source.page}`, count > 1 && plural(count, "hit"), hit.score.toFixed(2)].filter(Boolean).join(" · ")),
      );
    const files = new Set(entries.map(({ source }) => source.name)).size;
    return el(
      "section.panel",
      { id: `class-${index}` },
      el(
        "h2",
        {},
        el("i.swatch", { style: `background: ${colour}` }),
        el("bdi", {}, name),
        el("span.count", {}, `${plural(hits.length, "hit")} in ${plural(files, "file")}`),
      ),
      growingList("div.tiles", entries, tile, innerWidth < 600 ? 6 : 16, 240),
    );
  }

  noHitSection(sources) {
    const entries = sources.map((source) => ({ source }));
    const line = ({ source }, position) =>
      el("li", {}, this.link("a", entries, position, el("bdi", {}, placeOf(source))));
    return el(
      "section.panel",
      {},
      el("h2", {}, "Files and pages with no hit", counted(sources.length)),
      growingList("ul.names", entries, line, 12, 1000),
    );
  }

  /** A video, above a timeline with a lane for each class. */
  player(source) {
    const video = this.host.scene(source);
    const along = (seconds) => `${(100 * seconds) / source.seconds}%`;
    const seek = (seconds) => (video.currentTime = seconds + INTO_FRAME);
    const appearance = ({ start, end }) => {
      const label = `${clock(start)} to ${clock(end)}`;
      const style = `left: ${along(start)}; width: ${along(end - start)}`;
      return button("button", "", () => seek(start), { style, title: label, "aria-label": label });
    };
    const lane = (row) => {
      const { index, colour } = this.content.classes.find((one) => one.name === row.class);
      const own = (this.hitsBySource.get(source.index) ?? []).filter((hit) => hit.class === index);
      const click = (event) => {
        if (event.target === track) seek((event.offsetX / track.clientWidth) * source.seconds);
      };
      own.sort((a, b) => a.start - b.start);
      const track = el("div.lane", { style: `--colour: ${colour}`, click }, own.map(appearance));
      const total = `${row.seconds.toFixed(1)} s · ${percent(row.share_of_time)} · ${plural(row.appearances, "appearance")}`;
      return [el("p", {}, el("bdi", {}, row.class), el("small", {}, total)), track];
    };
    const lanes = [...source.exposure].sort((a, b) => b.seconds - a.seconds).flatMap(lane);
    const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => el("small", {}, clock(share * source.seconds)));
    const timeline = el("div.timeline", {}, lanes, lanes.length ? el("p", {}, ticks) : "No mark was found.");
    video.addEventListener("timeupdate", () => timeline.style.setProperty("--now", along(video.currentTime)));
    return el(
      "section.panel",
      {},
      el("h2", {}, el("bdi", {}, source.name), el("span.count", {}, clock(source.seconds))),
      el("div.player", {}, video, timeline),
    );
  }
}
