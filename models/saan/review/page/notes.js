// Which note each post has. A note has its own writer and time, and needs no mark.

class Notes extends Register {
  prefix = NOTE_PREFIX;

  content({ note = "", reviewer = "", alone = false, apart = false }) {
    return { note, reviewer, alone, apart };
  }

  isEmpty({ note }) {
    return !note;
  }

  // The page of saan 0.2 kept a note inside its mark.
  takeFromMarks() {
    for (const [name, { note, ...mark }] of this.store.named(MARK_PREFIX)) {
      if (!note) continue;
      const { time, saved, posts } = mark;
      this.store.add(NOTE_PREFIX, { ...this.content({ ...mark, note }), time, saved, posts });
      this.store.put(name, mark);
    }
  }

  // A part's own note is not the whole's, unless there is no other part.
  on(subject) {
    const isOwn = (entry) => entry && (depthOf(entry) <= subject.depth || !subject.parts.length);
    return subject.posts.map((post) => this.of(post)).find(isOwn);
  }

  wanted(subject, note, reviewer) {
    const entry = { note, reviewer, ...givenTo(subject) };
    return new Map(this.coveredBy(subject).map((post) => [post.key, entry]));
  }

  restored(_, note) {
    return note ?? {};
  }
}
