// Drawing a group's card. An item is the part of it that stands for one subject.
// `actions` has mark(item, label), note(item, text) and redraw().

const POSTS_AT_ONCE = 30;

function markControls(item, actions) {
  const buttons = [...LABELS, null].map((label) =>
    button({ className: label ?? "clear", value: label ?? "" }, () => actions.mark(item, label), label ?? "clear"));
  const note = element("input", { className: "note", placeholder: "Note", ariaLabel: "Note", maxLength: 2000 });
  note.oninput = () => actions.note(item, note.value);
  return element("div", { className: "marks controls" }, ...buttons, note, element("span", { className: "state" }));
}

function drawItem(subject, actions, pictures, ...children) {
  const item = element("div", { className: "item row", tabIndex: -1, subject });
  item.append(pictures, element("div", { className: "body" }, ...children, markControls(item, actions)));
  return item;
}

function drawSinglePost(post, actions) {
  const guess = post.label ? `. The model leans ${post.label}: ${post.points} out of 100` : "";
  return drawItem(singlePost(post), actions, postPictures(post), postText(post.text), postPlace(post, guess));
}

// Its content is drawn when it is first opened.
function folder(className, title, fill) {
  const details = element("details", { className }, element("summary", {}, title));
  details.ontoggle = () => {
    if (details.open && details.children.length === 1) fill(details);
  };
  return details;
}

function toggleFolder(details) {
  details.open = !details.open;
  details.ontoggle();
}

function singlePosts(group, actions) {
  function addPosts(details) {
    const drawn = details.querySelectorAll(".item").length;
    const left = group.posts.length - drawn - POSTS_AT_ONCE;
    details.querySelector(".more")?.remove();
    details.append(...group.posts.slice(drawn, drawn + POSTS_AT_ONCE).map((post) => drawSinglePost(post, actions)));
    if (left > 0) details.append(button({ className: "more" }, () => addPosts(details), `Show more of the other ${counted(left, "post")}`));
    actions.redraw();
  }
  return folder("singles", `Mark the ${counted(group.posts.length, "post")} one by one`, addPosts);
}

function drawCard(group, actions) {
  const { evidence, posts, reasons } = group;
  const [lead] = posts;
  const labelledFake = posts.filter((post) => post.label === "fake").length;
  const facts = [
    posts.length > 1 && counted(posts.length, "post"),
    labelledFake > 0 && labelledFake < posts.length && `${labelledFake.toLocaleString("en")} labelled fake`,
    group.queued ? `Queued: ${reasons.map((reason) => data.reasons[reason]).join(", ")}` : "Not queued",
  ];
  const item = drawItem(wholeGroup(group), actions, postPictures(lead, evidence),
    headings(evidence),
    element("p", { className: "muted facts" }, facts.filter(Boolean).join(" · ")),
    postText(lead.text),
    pictureWords(evidence),
    postPlace(lead),
    evidence.problem && element("p", { className: "warning" }, `Could not be read: ${evidence.problem}`),
    knownEntries(lead, evidence));
  const isUnexplained = lead.label && !evidence.influence;
  const hint = isUnexplained ? element("p", { className: "muted" }, "The command saan explain also shows what moved the score.") : "";
  item.lastChild.append(folder("why", "Why this score", (details) => details.append(reasoning(evidence), hint)));
  return element("article", {}, item, posts.length > 1 && singlePosts(group, actions));
}

function stateInWords({ mark, marked, differing }, total) {
  if (!marked) return "";
  const differ = differing ? `, ${differing.toLocaleString("en")} ${differing === 1 ? "differs" : "differ"}` : "";
  if (marked < total) return `${marked.toLocaleString("en")} of ${total.toLocaleString("en")} marked${differ || ` ${mark.label}`}`;
  return `Marked ${mark.label}${mark.reviewer ? ` by ${mark.reviewer}` : ""}${differ}`;
}

function showMark(item, marks, view) {
  const { subject } = item;
  const summary = marks.summary(subject);
  const label = summary.marked === subject.posts.length ? summary.mark.label : "";
  // A post's own note is not its group's.
  const note = summary.mark && (subject.alone || !summary.mark.alone) ? summary.mark.note : "";
  const shown = { label, state: stateInWords(summary, subject.posts.length), note: note || (view.drafts[subject.name] ?? "") };
  if (item.shown === JSON.stringify(shown)) return;
  item.shown = JSON.stringify(shown);
  item.dataset.mark = label;
  for (const control of item.querySelectorAll(".marks button")) {
    if (control.value) control.ariaPressed = control.value === label;
    else control.disabled = !summary.marked;
  }
  item.querySelector(".state").textContent = shown.state;
  const field = item.querySelector(".note");
  if (field.value !== shown.note) field.value = shown.note;
}
