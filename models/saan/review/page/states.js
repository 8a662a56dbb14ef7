// Showing on the cards what has been marked and noted.

function stateInWords({ mark, marked, differing, unseen }, total) {
  if (!marked) return "";
  const label = inSentence(mark.label);
  const by = mark.reviewer ? ` by ${mark.reviewer}` : "";
  return [
    marked < total ? `${marked.toLocaleString("en")} of ${total.toLocaleString("en")} marked ${label}${by}` : `Marked ${label}${by}`,
    differing && counted(differing, "differs", "differ"),
    unseen && (unseen < marked ? `${unseen.toLocaleString("en")} unseen` : "unseen"),
  ].filter(Boolean).join(", ");
}

function showState(item, { marks, notes }, reviewer) {
  const { subject } = item;
  const summary = marks.summary(subject);
  const note = notes.on(subject);
  const writer = note && !isBy(note, reviewer) && `Note by ${note.reviewer || "someone else"}`;
  const shown = {
    label: marks.isDecided(subject) ? summary.mark.label : "",
    state: [stateInWords(summary, subject.posts.length), writer].filter(Boolean).join(" · "),
    note: note?.note ?? "",
  };
  if (item.shown === JSON.stringify(shown)) return;
  item.shown = JSON.stringify(shown);
  item.dataset.mark = shown.label;
  for (const control of item.querySelectorAll(".marks button")) {
    if (control.value) control.ariaPressed = control.value === shown.label;
    else control.disabled = !summary.marked;
  }
  item.querySelector(".marks .state").textContent = shown.state;
  const field = item.querySelector(".note");
  if (field.value !== shown.note) field.value = shown.note;
}

// A sample says only where it departs from its story.
function showSampleState(sample, { marks }) {
  const { mark } = marks.summary(sample.wording);
  const state = mark && depthOf(mark) > STORY ? `Marked ${inSentence(mark.label)}` : "";
  const field = sample.querySelector(".state");
  if (field.textContent !== state) field.textContent = state;
}
