// A reviewer's work on this page: marks, notes, and the steps that undo takes back.

class Work {
  steps = [];

  constructor(posts) {
    const keys = new Set(posts.map((post) => post.key));
    this.store = new MarkStore((entry) => entry.posts.some((key) => keys.has(key)));
    this.marks = new Marks(this.store, keys);
    this.notes = new Notes(this.store, keys);
    this.registers = [this.marks, this.notes];
    this.notes.takeFromMarks();
    for (const register of this.registers) register.index();
  }

  readOtherTabs() {
    this.store.readAll();
    for (const register of this.registers) register.index();
  }

  unsavedCount() {
    return new Set(this.registers.flatMap((register) => register.unsavedKeys())).size;
  }

  isEmpty() {
    return this.registers.every((register) => !register.latest.size);
  }

  mark(subject, label, reviewer, wasShown) {
    const plan = this.marks.plan(subject, label, reviewer, wasShown);
    this.change(this.marks, subject, plan.wanted);
    return plan;
  }

  // All that is typed in one visit to the field is one step.
  note(subject, text, reviewer, visit) {
    this.change(this.notes, subject, this.notes.wanted(subject, text, reviewer), visit);
  }

  change(register, subject, wanted, visit) {
    const before = new Map([...wanted.keys()].map((key) => [key, register.latest.get(key)]));
    if ([...wanted].every(([key, entry]) => register.signature(entry) === register.signature(before.get(key)))) return;
    const begun = visit && this.steps.at(-1)?.visit === visit ? this.steps.pop().before : [];
    this.steps.push({ register, subject, visit, wanted, before: new Map([...before, ...begun]) });
    register.assign(wanted);
  }

  // Returns the step. A post that has since been changed otherwise, as in another tab, stays as it is.
  undo() {
    const step = this.steps.pop();
    const { register, before, wanted } = step;
    const value = (entry) => entry?.label || entry?.note || null;
    const unchanged = [...before].filter(([key]) => value(register.latest.get(key)) === value(wanted.get(key)));
    register.assign(new Map(unchanged.map(([key, entry]) => [key, register.restored(key, entry)])));
    return step;
  }

  // `found` pairs posts with what a line has for them. Returns the changes of marks, and of notes.
  merge(found) {
    const entries = (kind) => found.filter(([, line]) => line[kind]).map(([post, line]) => [post.key, line[kind]]);
    return { marks: this.marks.merge(entries("mark")), notes: this.notes.merge(entries("note")) };
  }
}
