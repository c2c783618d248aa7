// Starts index.html: its pictures come from the disk, and the browser keeps its judgements.

const INTO_FRAME = 0.002; // Times are rounded to 1 ms, which could land in the frame before.
const content = JSON.parse(document.getElementById("content").textContent);
const judgements = new Judgements(content);

const host = {
  image: (path) => el("img", { loading: "lazy", alt: "", src: fileUrl(path) }),

  scene(source, hit) {
    const src = fileUrl(source.picture);
    if (source.seconds == null) return el("img", { src, alt: placeOf(source) });
    const start = `${src}#t=${(hit?.time ?? 0) + INTO_FRAME}`;
    return el("video", { src: start, controls: "", playsinline: "", preload: "metadata" });
  },

  async save() {
    const [version, coco] = await loadPredictions();
    if (!coco) return "Nothing was saved: the folder index_files must lie beside this page.";
    if (version !== content.version) return "The results have changed. Reload the page, and save again.";
    const changes = judgements.changes();
    for (const annotation of coco.annotations) Object.assign(annotation, changes[annotation.id]);
    const href = URL.createObjectURL(new Blob([JSON.stringify(coco)], { type: "application/json" }));
    el("a", { href, download: "review.json" }).click();
    window.onbeforeunload = null;
    return "Saved with your downloads. To train on it: decal finetune --weights MODEL --data review.json";
  },
};

/** Resolves to the version and content of predictions.json, or to nothing if it can't be had. */
function loadPredictions() {
  return new Promise((resolve) => {
    window.receivePredictions = (...received) => resolve(received);
    const fail = () => resolve([]);
    const src = `index_files/predictions.js?${Date.now()}`;
    document.head.append(el("script", { src, load: fail, error: fail }));
  });
}

// All pages on the disk may share one storage, so the key has this one's path.
const STORAGE_KEY = `decal review ${location.pathname}`;
let dormant = []; // Judgements of hits that this search doesn't have. A later one may.

function restore() {
  try {
    const { pairs, unmatched } = judgements.match(JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? []);
    judgements.restore(pairs);
    dormant = unmatched;
  } catch {
    // The browser allows no storage. `store` says so at the first judgement.
  }
}

function store() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...judgements.records(), ...dormant]));
  } catch {
    review.say("This browser can't keep judgements over a reload. Save before you leave.");
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

function showView() {
  const reviewing = location.hash === "#review";
  const [summaryLink, reviewLink] = document.querySelectorAll(".masthead a");
  summaryLink.setAttribute("aria-current", !reviewing);
  reviewLink.setAttribute("aria-current", reviewing);
  document.getElementById("summary-view").hidden = reviewing;
  reviewView.hidden = !reviewing;
  if (reviewing) {
    for (const video of document.querySelectorAll("video")) video.pause();
    review.focus();
  }
}

judgements.restore(judgements.match(folderRecords(content)).pairs);
restore();
const review = new Review(content, judgements, host);
const reviewView = fill(document.getElementById("review-view"), review.element);
new Summary(content, host);
judgements.listeners.push(store);
addEventListener("keydown", (event) => reviewView.hidden || review.onKey(event));
addEventListener("hashchange", showView);
addEventListener("storage", (event) => {
  if (event.key !== STORAGE_KEY || !review.current) return;
  restore(); // The same page is open in another tab.
  review.draw();
});
showView();
