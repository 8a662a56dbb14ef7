// Marks and notes in the browser's storage, which all tabs share.
// An entry is one of them on some posts: { ...content, time, saved, loaded, posts }.
// It is `saved` once it has gone into a download, and `loaded` if it came out of a file.
// Each has a name of its own, so that two tabs never overwrite each other.

const MARK_PREFIX = "saan-mark ";
const NOTE_PREFIX = "saan-note ";
const WEEK = 7 * 86_400_000;

class MarkStore {
  entries = new Map();
  // The changes that the browser refused to keep. Null stands for a removal.
  refused = new Map();

  // `isNeeded` says which entries must stay when room is short.
  constructor(isNeeded) {
    this.isNeeded = isNeeded;
    this.readAll();
  }

  readAll() {
    this.entries.clear();
    try {
      for (const name of Object.keys(localStorage)) this.take(name, localStorage.getItem(name));
    } catch {
      // Storage is turned off, which the first mark brings to light.
    }
    for (const [name, entry] of this.refused) this.remember(name, entry);
  }

  take(name, json) {
    if (name.startsWith(MARK_PREFIX) || name.startsWith(NOTE_PREFIX)) this.remember(name, JSON.parse(json));
  }

  named(prefix) {
    return [...this.entries].filter(([name]) => name.startsWith(prefix));
  }

  add(prefix, entry) {
    this.put(prefix + crypto.getRandomValues(new BigUint64Array(1))[0].toString(36), entry);
  }

  // An entry without posts is removed.
  put(name, changed) {
    const entry = changed.posts.length ? changed : null;
    this.remember(name, entry);
    if (this.write(name, entry) || (this.makeRoom() && this.write(name, entry))) this.refused.delete(name);
    else this.refused.set(name, entry);
  }

  remember(name, entry) {
    if (entry) this.entries.set(name, entry);
    else this.entries.delete(name);
  }

  write(name, entry) {
    try {
      if (entry) localStorage.setItem(name, JSON.stringify(entry));
      else localStorage.removeItem(name);
      return true;
    } catch {
      return false;
    }
  }

  // Browsers keep about 5 MB. This drops the older half of other pages' marks that are in a saved file.
  // A download may have been cancelled, which no page is told, so its marks stay for a week.
  makeRoom() {
    const isInFile = (entry) => entry.loaded || (entry.saved && entry.time < Date.now() - WEEK);
    const spare = [...this.entries].filter(([, entry]) => isInFile(entry) && !this.isNeeded(entry));
    spare.sort(([, one], [, other]) => one.time - other.time);
    for (const [name] of spare.slice(0, Math.ceil(spare.length / 2))) {
      this.remember(name, null);
      this.write(name, null);
    }
    return spare.length > 0;
  }
}
