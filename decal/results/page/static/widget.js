// Starts the review in a notebook, as an anywidget. The kernel sends pictures, and saves each change.

function render({ model, el: container }) {
  const view = Math.random().toString(36).slice(2); // Every view of a widget hears every answer.
  const waiting = new Map();
  let asked = 0;
  const ask = (request) =>
    new Promise((resolve) => {
      const ticket = `${view}-${asked++}`;
      waiting.set(ticket, resolve);
      model.send({ view, ticket, ...request });
    });
  model.on("msg:custom", ({ ticket, answer }) => {
    waiting.get(ticket)?.(answer);
    waiting.delete(ticket);
  });

  const picture = (path, time) => {
    const image = el("img", { alt: "" });
    ask({ kind: "picture", path, time }).then((url) => url && (image.src = url));
    return image;
  };

  // A shadow root keeps the notebook's styles out, and ours in.
  const frame = container.appendChild(el("div", { "data-lm-suppress-shortcuts": "true" }));
  const body = el("div.decal.embedded", {}, "Loading the review…");
  frame.attachShadow({ mode: "open" }).append(el("style", {}, STYLE), body);

  ask({ kind: "content" }).then((answer) => {
    const content = JSON.parse(answer);
    const judgements = new Judgements(content);
    const saved = judgements.match(folderRecords(content));
    judgements.restore(saved.pairs);
    // Whether every judgement of the folder's review.json is among these, so that it can be replaced.
    let complete = saved.pairs.length === content.review?.annotations.length;
    const save = () => {
      const request = { kind: "save", changes: judgements.changes(), complete };
      complete = true;
      return ask(request);
    };
    const scene = (source, hit) => picture(source.picture, hit.time);
    const review = new Review(content, judgements, { image: picture, scene, save });
    judgements.listeners.push(async () => review.say(await save()));
    body.addEventListener("keydown", (event) => {
      event.stopPropagation(); // To the notebook, A adds a cell and X cuts one.
      review.onKey(event);
    });
    fill(body, review.element);
  });
}

export default { render };
