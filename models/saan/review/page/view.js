// What one tab is looking at: its filters and its place. It outlasts a reload.

const NO_FILTERS = { search: "", scope: "", mark: "", guess: "", reason: "" };

// For settings, whose loss costs no decision.
function keptValue(storageName, name) {
  function attempt(action) {
    try {
      return action(window[storageName]);
    } catch {
      return null;
    }
  }
  return {
    get: () => attempt((storage) => JSON.parse(storage.getItem(name))),
    set: (value) => attempt((storage) => storage.setItem(name, JSON.stringify(value))),
  };
}

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

const searchWords = (search) => folded(search).split(/\s+/).filter(Boolean);

function searchableEvidence({ evidence }) {
  const ofEntries = evidence.known.flatMap((entry) => [entry.id, entry.words, entry.credit, entry.link, ...entry.repeats]);
  const ofUses = evidence.earlierUses.flatMap((use) => [use.opening, use.words]);
  return folded([evidence.pictureText, ...ofEntries, ...evidence.otherEntries, ...ofUses].join(" "));
}

// Each word may be in the post, its note, its reviewers' names, or its story's evidence, or be its story's id.
function mentions(post, words, { marks, notes }) {
  post.searchable ??= folded(`${post.id ?? ""} ${post.words ?? ""}`);
  post.story.searchable ??= searchableEvidence(post.story);
  const [mark, note] = [marks.of(post), notes.of(post)];
  const written = mark || note ? folded([mark?.reviewer, note?.note, note?.reviewer].join(" ")) : "";
  return words.every((word) => word === post.story.name || [post.searchable, post.story.searchable, written].some((text) => text.includes(word)));
}

function matchingStories({ search, scope, mark, guess, reason }, work) {
  const words = searchWords(search);
  function hasMark(story) {
    if (mark === "open") return !work.marks.isDecided(story);
    if (mark === "decided") return work.marks.isDecided(story);
    return story.posts.some((post) => work.marks.of(post)?.label === mark);
  }
  function hasLabel(story) {
    const anyIs = (label) => story.posts.some((post) => post.label === label);
    return guess === "fake" ? anyIs("fake") : anyIs("real") && !anyIs("fake");
  }
  return stories.filter((story) => (!scope || story.queued)
    && (!reason || story.traits.includes(reason))
    && (!guess || hasLabel(story))
    && (!mark || hasMark(story))
    && (!words.length || story.posts.some((post) => mentions(post, words, work))));
}

// The stories that the filters hide though they are sought, with the filters that show them. Undefined if none is.
function hiddenHits(filters, shownCount, work) {
  const isSeeking = filters.search.trim() || filters.reason || filters.guess || !shownCount;
  const wider = [
    isSeeking && { where: "outside the queue", filters: { ...filters, scope: "" } },
    (filters.search.trim() || !shownCount) && { where: "hidden by the filters", filters: { ...NO_FILTERS, search: filters.search } },
  ];
  return wider.filter(Boolean)
    .map((hits) => ({ ...hits, count: matchingStories(hits.filters, work).length - shownCount }))
    .find((hits) => hits.count > 0);
}

class View {
  filters = { ...NO_FILTERS, scope: stories.some((story) => story.queued) ? "queue" : "" };
  // The rank of the story in view.
  place = 0;

  constructor() {
    this.kept = keptValue("sessionStorage", `saan-view ${data.page}`);
    Object.assign(this, this.kept.get());
  }

  update(changes) {
    const { filters, place } = Object.assign(this, changes);
    this.kept.set({ filters, place });
  }
}
