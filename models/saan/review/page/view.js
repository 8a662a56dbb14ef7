// What one tab is looking at: its filters, its place, and notes that await a mark. It outlasts a reload.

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

function mentions(post, words) {
  post.searchable ??= folded(`${post.id ?? ""} ${post.text ?? ""} ${post.group.evidence.pictureText ?? ""}`);
  return words.every((word) => post.searchable.includes(word));
}

function matchingGroups({ search, scope, mark, guess, reason }, marks) {
  const words = folded(search).split(/\s+/).filter(Boolean);
  function hasMark(group) {
    if (mark === "open") return !marks.isDecided(group);
    if (mark === "decided") return marks.isDecided(group);
    return group.posts.some((post) => marks.labelOf(post) === mark);
  }
  function hasLabel(group) {
    const anyIs = (label) => group.posts.some((post) => post.label === label);
    return guess === "fake" ? anyIs("fake") : anyIs("real") && !anyIs("fake");
  }
  return groups.filter((group) => (!scope || group.queued)
    && (!reason || group.reasons.includes(reason))
    && (!guess || hasLabel(group))
    && (!mark || hasMark(group))
    && (!words.length || group.posts.some((post) => mentions(post, words))));
}

class View {
  filters = { ...NO_FILTERS, scope: groups.some((group) => group.queued) ? "queue" : "" };
  // The rank of the group in view.
  place = null;
  drafts = {};

  constructor() {
    this.kept = keptValue("sessionStorage", `saan-view ${data.page}`);
    Object.assign(this, this.kept.get());
  }

  update(changes) {
    const { filters, place, drafts } = Object.assign(this, changes);
    this.kept.set({ filters, place, drafts });
  }

  setDraft(subject, note) {
    this.update({ drafts: { ...this.drafts, [subject.name]: note || undefined } });
  }
}
