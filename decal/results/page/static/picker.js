// The dialog that asks which class a crop really shows.

/** Offer `classes` in `dialog`. Typing narrows them, and Enter takes the best match. */
function pickClass(dialog, classes, crop, choose) {
  const options = el("div.options");
  const take = (one) => {
    dialog.close();
    choose(one.index);
  };
  const matches = () => {
    const typed = filter.value.toLowerCase();
    const rank = ({ name }) =>
      Number(name === filter.value) + Number(name.toLowerCase().startsWith(typed));
    return classes.filter((one) => one.name.toLowerCase().includes(typed)).sort((a, b) => rank(b) - rank(a));
  };
  const option = (one) => {
    const emblem = one.artwork.length > 0 && el("img.emblem", { src: one.artwork[0], alt: "" });
    return button("button", [emblem, el("bdi", {}, one.name)], () => take(one));
  };
  const list = () => fill(options, matches().map(option));
  const filter = el("input", {
    type: "text",
    placeholder: "Which class is it?",
    "aria-label": "Class",
    input: list,
    keydown: (event) => {
      if (event.key !== "Enter" || !matches().length) return;
      event.preventDefault();
      event.stopPropagation();
      take(matches()[0]);
    },
  });
  const cancel = button("button", "Cancel", () => dialog.close());
  fill(dialog, el("header", {}, crop, filter, cancel), list());
  dialog.showModal();
  if (matchMedia("(hover: none)").matches) cancel.focus(); // A phone's keyboard would hide the list.
}
