// Telling the reviewer what a key or a file did.

const MESSAGE_SECONDS = 6;

let messageTimer;
// One that `stays` goes when it is clicked, or with the next.
function tell(message, { stays = false } = {}) {
  byId("message").textContent = message;
  clearTimeout(messageTimer);
  if (!stays) messageTimer = setTimeout(() => tell("", { stays: true }), MESSAGE_SECONDS * 1000);
}

const sentences = (...parts) => parts.filter(Boolean).join(" ");

// Such as "Ann's mark (real) on 3 posts". `marks` has one for each post.
function whoseMarks(marks) {
  const whose = (mark) => (mark.reviewer ? `${mark.reviewer}'s` : mark.loaded ? "someone else's" : "your");
  const kinds = Map.groupBy(marks, (mark) => `${whose(mark)} mark (${LABELS[mark.label]})`);
  return [...kinds].map(([kind, same]) => `${kind} on ${counted(same.length, "post")}`).join(" and ");
}

function tellMarked(subject, label, { wanted, replaced, kept }, marks) {
  const unseen = [...wanted.values()].filter((mark) => !mark.seen).length;
  const apart = label ? subject.posts.length - marks.coveredBy(subject).length : 0;
  const done = label ? `Marked ${counted(wanted.size, "post")} ${inSentence(label)}.` : `Cleared ${counted(wanted.size, "post")}.`;
  tell(sentences(
    wanted.size ? done : "Nothing was changed.",
    label && unseen && `${unseen.toLocaleString("en")} of them were not shown, and count as unseen.`,
    apart && `Left ${counted(apart, "post")} marked apart.`,
    kept.length && `Left ${whoseMarks(kept)}.`,
    replaced.length && `This replaced ${whoseMarks(replaced)}; z undoes it.`,
  ), { stays: replaced.length + kept.length > 0 });
}

function replacementsInWords({ marks, notes }) {
  const replaced = marks.filter(({ before, after }) => before?.label && before.label !== after.label).map(({ before }) => before);
  const rewritten = notes.filter(({ before, after }) => before?.note && before.note !== after.note).length;
  return sentences(
    replaced.length && `Later decisions replaced ${whoseMarks(replaced)}.`,
    rewritten && `Later notes replaced those on ${counted(rewritten, "post")}.`);
}

function tellLoaded({ found, elsewhere }, changes, marks) {
  const changed = new Set([...changes.marks, ...changes.notes].map(({ key }) => key)).size;
  const isOverruled = ([post, { mark }]) => mark?.label && mark.label !== marks.of(post)?.label;
  const overruled = found.filter(isOverruled).map(([, { mark }]) => ({ ...mark, loaded: true }));
  tell(sentences(
    `Loaded ${counted(found.length, "decision")}, which changed ${counted(changed, "post")}.`,
    replacementsInWords(changes),
    overruled.length && `Other decisions stand in place of ${whoseMarks(overruled)}.`,
    elsewhere && `Left out ${counted(elsewhere, "decision")} on posts that are not on this page, so keep the file.`,
  ), { stays: true });
}
