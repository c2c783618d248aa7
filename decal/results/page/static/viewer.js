// A dialog that shows a hit in its photo, page or frame of video.
//
// `host` gives the pictures: `host.image(path)` is an <img> of a file in the results folder, and
// `host.scene(source, hit)` an <img> or a <video> of where the hit lies.

class Viewer {
  constructor(content, host) {
    this.content = content;
    this.host = host;
    this.dialog = el("dialog.viewer", {
      tabindex: -1,
      "aria-label": "Picture",
      click: (event) => event.target === this.dialog && this.dialog.close(),
      close: () => this.dialog.open || fill(this.dialog), // This stops a video.
    });
  }

  /** Show `source`, with a spotlight on `hit` if there is one, above the elements `controls`. */
  show(source, hit, controls = []) {
    const [width, height] = source.size;
    const scene = this.host.scene(source, hit);
    const stage = el("div.stage", { style: `--ratio: ${width / height}` }, scene);
    if (hit) {
      const [x, y, w, h] = hit.box.map((value, side) => (100 * value) / source.size[side % 2]);
      const style = `left: ${x}%; top: ${y}%; width: ${w}%; height: ${h}%`;
      const spotlight = stage.appendChild(el("div.spotlight", { style }));
      scene.addEventListener("timeupdate", () => {
        spotlight.hidden = Math.abs(scene.currentTime - hit.time) > 0.1;
      });
    }
    const close = button("button", "Close", () => this.dialog.close());
    const label = hit && `${this.content.classes[hit.class].name} ${hit.score.toFixed(2)}`;
    fill(
      this.dialog,
      el("header", {}, el("bdi", {}, placeOf(source, hit)), close),
      stage,
      el(
        "footer",
        {},
        hit && el("div.detail", {}, this.host.image(hit.crop), el("bdi", {}, label)),
        el("div.controls", {}, controls),
      ),
    );
    if (!this.dialog.open) this.dialog.showModal();
    this.dialog.focus();
  }
}
