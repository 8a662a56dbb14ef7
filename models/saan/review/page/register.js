// One kind of entry, marks or notes: which of them stands on each post, and which are still to be saved.
// A subclass has `prefix`, `content(entry)`, `isEmpty(entry)`, and may say what `outranks` what.

class Register {
  constructor(store, keys) {
    Object.assign(this, { store, keys });
  }

  // Breaks a tie in time.
  order(one, other) {
    return this.signature(one).localeCompare(this.signature(other));
  }

  // Whether an entry takes the place of an older one.
  outranks() {
    return true;
  }

  // An empty entry withdraws one that had been saved.
  signature(entry) {
    return !entry || this.isEmpty(entry) ? "" : JSON.stringify(this.content(entry));
  }

  index() {
    this.latest = new Map();
    this.lastSaved = new Map();
    const entries = this.store.named(this.prefix).map(([, entry]) => entry);
    for (const entry of entries.sort((one, other) => one.time - other.time || this.order(one, other))) {
      for (const key of entry.posts.filter((found) => this.keys.has(found))) {
        for (const standing of entry.saved ? [this.latest, this.lastSaved] : [this.latest]) {
          if (this.outranks(entry, standing.get(key))) standing.set(key, entry);
        }
      }
    }
  }

  entryOf(post) {
    return this.latest.get(post.key);
  }

  // Undefined also where the entry is empty.
  of(post) {
    const entry = this.entryOf(post);
    return entry && !this.isEmpty(entry) ? entry : undefined;
  }

  // An entry spares the parts that have their own, unless all do.
  coveredBy(subject) {
    const covered = subject.posts.filter((post) => !this.of(post) || depthOf(this.of(post)) <= subject.depth);
    return covered.length ? covered : subject.posts;
  }

  unsavedKeys() {
    return [...this.latest].filter(([, entry]) => !entry.saved).map(([key]) => key);
  }

  // `wanted` has an entry's content for each key. An unsaved entry that is replaced leaves no trace,
  // so a slip that is cleared withdraws nobody's decision.
  assign(wanted) {
    // Later than what it replaces, even if that came from a machine whose clock is ahead.
    const time = [...wanted.keys()].reduce((last, key) => Math.max(last, (this.latest.get(key)?.time ?? 0) + 1), Date.now());
    for (const [name, entry] of this.unsavedEntries(wanted)) {
      this.store.put(name, { ...entry, posts: entry.posts.filter((key) => !wanted.has(key)) });
    }
    const changed = [...wanted].filter(([key, entry]) => this.signature(entry) !== this.signature(this.lastSaved.get(key)));
    this.addEntries(changed.map(([key, entry]) => [key, { ...this.content(entry), time, saved: false }]));
  }

  // `found` pairs keys with the entries that files have for them. Returns each change: { key, before, after }.
  merge(found) {
    const identity = (key, entry) => `${key} ${entry.time} ${this.signature(entry)}`;
    const saved = this.store.named(this.prefix).filter(([, entry]) => entry.saved);
    const stored = new Set(saved.flatMap(([, entry]) => entry.posts.map((key) => identity(key, entry))));
    const fresh = new Map(found.map((pair) => [identity(...pair), pair]).filter(([name]) => !stored.has(name)));
    const earlier = this.latest;
    this.addEntries([...fresh.values()].map(([key, entry]) => [key, { ...this.content(entry), time: entry.time, saved: true, loaded: true }]));
    return [...this.latest]
      .map(([key, after]) => ({ key, before: earlier.get(key), after }))
      .filter(({ before, after }) => this.signature(before) !== this.signature(after));
  }

  // For a reviewer who gives a name only after marking.
  sign(reviewer) {
    for (const [name, entry] of this.unsavedEntries(this.keys)) {
      if (!entry.reviewer) this.store.put(name, { ...entry, reviewer });
    }
    this.index();
  }

  // An entry may also cover posts that only another page holds, and which are therefore not in the file.
  setSaved() {
    for (const [name, entry] of this.unsavedEntries(this.keys)) {
      const elsewhere = entry.posts.filter((key) => !this.keys.has(key));
      if (elsewhere.length) this.store.add(this.prefix, { ...entry, posts: elsewhere });
      this.store.put(name, { ...entry, saved: true, posts: entry.posts.filter((key) => this.keys.has(key)) });
    }
    this.index();
  }

  unsavedEntries(keys) {
    return this.store.named(this.prefix).filter(([, entry]) => !entry.saved && entry.posts.some((key) => keys.has(key)));
  }

  addEntries(keysAndEntries) {
    for (const same of Map.groupBy(keysAndEntries, ([, entry]) => JSON.stringify(entry)).values()) {
      this.store.add(this.prefix, { ...same[0][1], posts: same.map(([key]) => key) });
    }
    this.index();
  }
}

// The kind of subject that a mark or note was given to.
const depthOf = (entry) => (entry.alone ? POST : entry.apart ? WORDING : STORY);
const givenTo = (subject) => ({ alone: subject.depth === POST, apart: subject.depth === WORDING });

// Of two without a name, one from a file is taken for someone else's.
const isBy = (entry, reviewer) => (entry.reviewer ? entry.reviewer === reviewer : !entry.loaded);
