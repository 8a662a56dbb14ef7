// Joins the state (work, view) to the drawing (cards, bar) and to the reviewer's buttons.

const work = new Work(allPosts);
const { marks } = work;
const view = new View();
const keptName = keptValue("localStorage", "saan-reviewer");
const reviewer = () => byId("reviewer").value.trim();
const form = byId("filters");
const isOpen = (subject) => !marks.isDecided(subject);
let soughtWords = [];
const isHit = (post) => soughtWords.length > 0 && mentions(post, soughtWords, work);
const cards = new CardList({ mark, note, open: openWording, isHit, redraw }, (item) => view.update({ place: item.subject.story.rank }));

function redraw() {
  for (const item of cards.list.querySelectorAll(".item")) showState(item, work, reviewer());
  for (const sample of cards.list.querySelectorAll(".sample")) showSampleState(sample, work);
  const queue = stories.filter((story) => story.queued);
  const left = queue.filter(isOpen).length.toLocaleString("en");
  const unsaved = work.unsavedCount();
  byId("left").textContent = queue.length ? `${left} of ${counted(queue.length, "queued story", "queued stories")} left` : "Nothing is queued";
  // No page is told whether its download reached the disk, so this one never says that it did.
  if (unsaved) byId("unsaved").textContent = `Unsaved work on ${counted(unsaved, "post")}`;
  else byId("unsaved").textContent = work.isEmpty() ? "No marks yet" : "Nothing new since the last download or load";
  byId("unsaved").className = unsaved ? "warning" : "muted";
  byId("undo").disabled = !work.steps.length;
  byId("not-kept").hidden = !work.store.refused.size;
}

function mark(item, label) {
  const { subject } = item;
  cards.noteSeen();
  if (subject.depth !== STORY) cards.seenWordings.add(subject.posts[0].wording);
  const wasShown = (post) => cards.seenWordings.has(post.wording) && hasItsPictures(post);
  tellMarked(subject, label, work.mark(subject, label, reviewer(), wasShown), marks);
  cards.isHeld = false;
  item.focus({ preventScroll: true });
  redraw();
}

function note(item, text, visit) {
  const old = work.notes.on(item.subject);
  if (old && !isBy(old, reviewer())) tell(`You are changing the note by ${old.reviewer || "someone else"}; Undo brings it back.`, { stays: true });
  work.note(item.subject, text, reviewer(), visit);
  redraw();
}

// Goes to a wording in its story's list.
function openWording(wording) {
  const details = cards.itemOf(wording.story).nextSibling;
  setOpen(details, true);
  while (cards.itemOf(wording).subject !== wording) details.querySelector(":scope > .more").click();
  cards.goTo(cards.itemOf(wording));
}

function undo() {
  if (!work.steps.length) return tell("There is nothing to undo.");
  const { subject, register } = work.undo();
  const item = cards.itemOf(subject);
  if (item) cards.goTo(item);
  const kind = register === marks ? "mark" : "note";
  tell(`Undid the last ${kind}, on ${counted(subject.posts.length, "post")}${item ? "" : " that the filters hide"}.`);
  redraw();
}

function readOtherTabs() {
  work.readOtherTabs();
  redraw();
}

function save() {
  work.readOtherTabs();
  for (const register of work.registers) register.sign(reviewer());
  const lines = decisionLines(allPosts, work);
  if (!lines.length) return tell("There are no marks to save yet.");
  download(lines);
  for (const register of work.registers) register.setSaved();
  tell(`Sent ${counted(lines.length, "decision")} to your downloads. If that is cancelled, save again: each file holds them all.`, { stays: true });
  redraw();
}

// The first undecided story from this rank on, or else before it.
function goToOpenStory(rank) {
  const fromRank = cards.stories.filter((story) => story.rank >= rank);
  const story = fromRank.find(isOpen) ?? cards.stories.find(isOpen) ?? fromRank[0];
  if (story && story !== cards.current.subject) cards.goTo(cards.itemOf(story));
}

async function load(files) {
  try {
    const read = await readDecisions(files, allPosts);
    tellLoaded(read, work.merge(read.found), marks);
    if (cards.current && !isOpen(cards.current.subject)) goToOpenStory(view.place);
  } catch (error) {
    tell(`Nothing was loaded. ${error.message}`, { stays: true });
  }
  redraw();
}

function showHiddenHits(filters, shownCount) {
  const hits = hiddenHits(filters, shownCount, work);
  const offPage = filters.search.trim() ? data.postsInScan - allPosts.length : 0;
  const told = sentences(
    !shownCount && !hits && "No story on this page matches.",
    offPage && `The scan has ${counted(offPage, "more post")}, which this page does not hold and cannot search.`,
    hits && `${countedStories(hits.count)} that ${hits.count === 1 ? "matches is" : "match are"} ${hits.where}.`);
  byId("hidden-hits").hidden = !told;
  byId("hidden-hits").firstChild.textContent = told;
  byId("widen").hidden = !hits;
  byId("widen").textContent = hits?.count === 1 ? "Show it" : "Show them";
  byId("widen").onclick = () => applyFilters(hits.filters, { openFirst: true });
}

// Marking never refilters, so no card moves away under the pointer. With `openFirst`, the outline starts on an
// undecided story without a scroll, which would take the search field out of view.
function applyFilters(filters, { openFirst = false } = {}) {
  view.update({ filters });
  soughtWords = searchWords(filters.search);
  for (const [name, value] of Object.entries(filters)) {
    if (form.elements[name].value !== value) form.elements[name].value = value;
  }
  const matching = matchingStories(filters, work);
  byId("matching").textContent = `${matching.length.toLocaleString("en")} of ${countedStories(stories.length)}`;
  showHiddenHits(filters, matching.length);
  cards.show(openFirst ? [...new Set([...matching.filter(isOpen), ...matching])] : matching);
}

form.oninput = () => applyFilters(Object.fromEntries(new FormData(form)), { openFirst: true });
byId("undo").onclick = onSingleClick(undo);
byId("save").onclick = onSingleClick(save);
byId("load").onclick = onSingleClick(() => byId("files").click());
byId("files").onchange = ({ target }) => load([...target.files]).then(() => (target.value = ""));
byId("reviewer").oninput = () => {
  keptName.set(reviewer());
  redraw();
};
byId("message").onclick = () => tell("");

// Another tab may change a thousand entries at once.
let readTimer;
onstorage = () => {
  clearTimeout(readTimer);
  readTimer = setTimeout(readOtherTabs, 30);
};
onfocus = readOtherTabs;
// A private window forgets its storage when it closes, and cannot be told from another.
// Where the browser keeps nothing, a cancelled download would have been the only copy.
onbeforeunload = (event) => {
  if (work.unsavedCount() || work.store.refused.size) event.preventDefault();
};

function start() {
  const { place } = view;
  history.scrollRestoration = "manual";
  byId("reviewer").value = keptName.get() ?? "";
  const changes = work.merge(data.workDone.map(([number, line]) => [allPosts[number], entriesOf(line)]));
  tell(replacementsInWords(changes), { stays: true });
  applyFilters(view.filters);
  goToOpenStory(place);
}
