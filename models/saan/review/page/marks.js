// Which mark each post has. Only posts have marks: a story's state is worked out from its posts',
// so the screen and the saved file cannot disagree.

const LABELS = { fake: "fake", real: "real", debunks: "debunks it", unsure: "unsure" };
const inSentence = (label) => (label === "debunks" ? `"${LABELS[label]}"` : label);
// As in reading/decisions.py.
const severity = ({ label }) => ({ real: 0, debunks: 0, fake: 1 })[label] ?? 2;
const isSeen = (mark) => mark.seen !== false;

class Marks extends Register {
  prefix = MARK_PREFIX;

  content(mark) {
    const { label = null, reviewer = "", alone = false, apart = false } = mark;
    return { label, reviewer, alone, apart, seen: isSeen(mark) };
  }

  isEmpty(mark) {
    return !mark.label;
  }

  order(one, other) {
    return severity(one) - severity(other);
  }

  outranks(mark, older) {
    return isSeen(mark) || !older?.label || !isSeen(older);
  }

  // A story in the queue needs no decision on posts that are not, since an earlier one covers them.
  isDecided(subject) {
    const isNeeded = (post) => post.queued || !subject.story.queued || subject.depth !== STORY;
    return subject.posts.every((post) => this.of(post) || !isNeeded(post));
  }

  // `mark` is the latest of those that were given to the subject as a whole, if any was.
  summary(subject) {
    const marked = subject.posts.map((post) => this.of(post)).filter(Boolean);
    const [mark] = [...new Set(marked)].sort((one, other) => depthOf(one) - depthOf(other) || other.time - one.time);
    const count = (test) => marked.filter(test).length;
    return { mark, marked: marked.length, differing: count(({ label }) => label !== mark.label), unseen: count((entry) => !isSeen(entry)) };
  }

  // What giving this label to the subject would do; null clears. `wasShown(post)` is whether this tab has shown it.
  // Returns the marks `wanted` by key, and others' marks that would be `replaced` or `kept` though they differ.
  plan(subject, label, reviewer, wasShown) {
    const plan = { wanted: new Map(), replaced: [], kept: [] };
    // Whoever finishes a colleague's story means its open posts.
    const isFinishing = label && !this.isDecided(subject);
    for (const post of label ? this.coveredBy(subject) : subject.posts) {
      const old = this.entryOf(post);
      const seen = wasShown(post) || Boolean(old && isSeen(old) && isBy(old, reviewer));
      const mark = { label, reviewer, seen, ...givenTo(subject) };
      if (old?.label && !isBy(old, reviewer)) {
        const differs = old.label !== label;
        const addsNothing = !differs && (isSeen(old) || !seen) && depthOf(old) >= subject.depth;
        const stays = addsNothing || (differs && isFinishing) || !this.outranks(mark, old);
        if (differs) plan[stays ? "kept" : "replaced"].push(old);
        if (stays) continue;
      }
      plan.wanted.set(post.key, mark);
    }
    return plan;
  }

  // For undo. An unseen mark cannot come back over a seen one that has been saved since, which is withdrawn instead.
  restored(key, mark) {
    return mark && this.outranks(mark, this.lastSaved.get(key)) ? mark : {};
  }
}
