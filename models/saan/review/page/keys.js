// What each key does, and when keys are a field's.

// With no item in view, a key only brings the current one back.
const onItemInView = (action) => () => {
  const item = cards.inView();
  if (item) action(item);
  else if (cards.current) {
    cards.goTo(cards.itemOf(cards.current.subject));
    tell("The outlined card was out of view. Press the key again to act on it.");
  }
};

const markAndMoveOn = (label) => onItemInView((item) => {
  // Whoever goes through the parts of a decided story wants the next part, decided or not.
  const isRevising = item.subject.depth > STORY && !isOpen(item.subject.story);
  mark(item, label);
  cards.goOn((subject) => isOpen(subject) || (isRevising && subject.depth > STORY));
});

// Opens the item's parts. If it has none, or they are open, this closes the list.
function toggleParts(item) {
  const details = item.nextSibling?.matches?.(".parts") ? item.nextSibling : item.closest(".parts");
  if (!details) return;
  setOpen(details, !details.open);
  cards.goTo(details.open ? details.querySelector(".item") : details.previousSibling);
}

const KEYS = {
  j: onItemInView(() => cards.step(1)),
  k: onItemInView(() => cards.step(-1)),
  f: markAndMoveOn("fake"),
  r: markAndMoveOn("real"),
  d: markAndMoveOn("debunks"),
  u: markAndMoveOn("unsure"),
  x: onItemInView((item) => mark(item, null)),
  n: onItemInView((item) => item.querySelector(".note").focus()),
  p: onItemInView(({ subject }) => openViewer(subject.posts[0], subject.evidence)),
  w: onItemInView((item) => cards.toggleWhy(item.closest("article"))),
  o: onItemInView(toggleParts),
  z: undo,
  s: save,
  "/": () => form.elements.search.select(),
};

function leaveField(field) {
  field.blur();
  cards.current?.focus({ preventScroll: true });
}

const isPageDown = (event) => event.key === "PageDown" || (event.key === " " && !event.shiftKey && !event.target.matches("button, summary"));

document.onkeydown = (event) => {
  // On a keyboard of another script, a key counts by its place.
  const key = (/[^ -~]/.test(event.key) ? event.code.replace("Key", "") : event.key).toLowerCase();
  if (event.isComposing) return;
  const field = event.target.closest("input, select");
  if (field) {
    if (key !== "enter" && key !== "escape") return;
    // In a dropdown, Enter must still choose.
    if (field.matches("input")) event.preventDefault();
    leaveField(field);
    return;
  }
  if (isPageDown(event) && !byId("viewer").open && cards.pageDownWithin()) event.preventDefault();
  const isShortcut = event.ctrlKey || event.metaKey;
  if (!Object.hasOwn(KEYS, key) || event.altKey || (isShortcut && (event.shiftKey || !"zs".includes(key)))) return;
  event.preventDefault();
  // A key that is held down may move, and do nothing else.
  if (event.repeat && !"jk".includes(key)) return;
  const wasViewing = byId("viewer").open;
  byId("viewer").close();
  if (!(wasViewing && key === "p")) KEYS[key]();
};
