// Drawing a story's card. An item is the part of it that stands for one subject.
// `actions` has mark(item, label), note(item, text, visit), open(wording), isHit(post) and redraw().

const PARTS_AT_ONCE = 30;

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

function markControls(item, actions) {
  const buttons = [...Object.keys(LABELS), null].map((label) =>
    button({ className: label ?? "clear", value: label ?? "" }, () => actions.mark(item, label), capitalized(LABELS[label] ?? "clear")));
  const note = element("input", { className: "note", placeholder: "Note", ariaLabel: "Note", maxLength: 2000 });
  let visit = {};
  note.onblur = () => (visit = {});
  note.oninput = () => actions.note(item, note.value, visit);
  return element("div", { className: "marks controls" }, ...buttons, note, element("span", { className: "state" }));
}

function drawItem(subject, actions, pictures, ...children) {
  const item = element("div", { className: "item row", tabIndex: -1, subject });
  item.append(pictures, element("div", { className: "body" }, ...children, markControls(item, actions)));
  return item;
}

// Once this share of the element has been in view, the wording counts as seen.
function showing(wording, node, leastShare = 0.8) {
  node.classList.add("showing");
  return Object.assign(node, { wording, leastShare });
}

function repostCount({ posts, queued, story }) {
  return [posts.length > 1 && ` · ${counted(posts.length, "post")}`, story.queued && !queued && " · not queued"];
}

function drawPart(subject, actions) {
  const [post] = subject.posts;
  const facts = subject.depth === WORDING ? repostCount(subject) : [];
  const item = drawItem(subject, actions, postPictures(post), postText(post.words), postPlace(post, ...facts, post.label && ` · ${post.guess}`));
  return [showing(post.wording, item), partsFolder(subject, actions)].filter(Boolean);
}

// What a search has found comes first.
function partsFolder(subject, actions) {
  if (!subject.parts.length) return null;
  const noun = subject.parts[0].depth === POST ? "post" : "wording";
  function addParts(details, parts) {
    const left = parts.slice(PARTS_AT_ONCE);
    const more = button({ className: "more" }, () => {
      more.remove();
      addParts(details, left);
    }, `Show more of the other ${counted(left.length, noun)}`);
    details.append(...parts.slice(0, PARTS_AT_ONCE).flatMap((part) => drawPart(part, actions)), left.length ? more : "");
    actions.redraw();
  }
  const hitsFirst = () => [...new Set([...subject.parts.filter((part) => part.posts.some(actions.isHit)), ...subject.parts])];
  return folder("parts", `Mark the ${counted(subject.parts.length, noun)} one by one`, (details) => addParts(details, hitsFirst()));
}

function drawSample(wording, actions) {
  const [post] = wording.posts;
  const apart = button({ className: "link apart" }, () => actions.open(wording), "Mark apart");
  return showing(wording, element("div", { className: "sample" },
    post.pictures.length && postPictures(post),
    element("div", { className: "body" }, postText(post.words),
      postPlace(post, ...repostCount(wording), " · ", apart, element("span", { className: "state" })))));
}

// Those beside the lead. If a search found none of them, a wording that it did find comes too.
function otherSamples({ samples, wordings }, actions) {
  const isHit = (wording) => wording.posts.some(actions.isHit);
  const found = samples.some(isHit) ? undefined : wordings.find(isHit);
  const others = [found, ...samples.slice(1)].filter(Boolean);
  return others.length && element("div", { className: "samples" }, ...others.map((wording) => drawSample(wording, actions)));
}

function queueFacts({ posts, queued, reasons }) {
  const labelledFake = posts.filter((post) => post.label === "fake").length;
  const facts = [
    queued ? `Queued: ${reasons.map((reason) => data.reasons[reason]).join(", ")}` : "Not queued",
    labelledFake > 0 && labelledFake < posts.length && `${labelledFake.toLocaleString("en")} of its posts labelled fake`,
  ];
  return element("p", { className: "muted facts" }, facts.filter(Boolean).join(" · "));
}

function drawCard(story, actions) {
  const { evidence, posts } = story;
  const [lead] = posts;
  const item = drawItem(story, actions, postPictures(lead, evidence),
    headings(evidence),
    storySize(story),
    queueFacts(story),
    showing(lead.wording, postText(lead.words), 0.2),
    pictureWords(evidence),
    postPlace(lead, ...(story.wordings.length > 1 ? repostCount(lead.wording) : [])),
    evidence.problem && element("p", { className: "warning" }, `Could not be read: ${evidence.problem}`),
    otherSamples(story, actions));
  const isUnexplained = lead.label && !evidence.influence;
  const hint = isUnexplained ? element("p", { className: "muted" }, "The command saan explain also shows what moved the score.") : "";
  item.lastChild.append(folder("why", "Why this score", (details) => details.append(reasoning(evidence), hint)));
  item.append(element("div", { className: "evidence" }, earlierUses(evidence), knownEntries(lead, evidence, posts.length)));
  return element("article", {}, item, partsFolder(story, actions));
}
