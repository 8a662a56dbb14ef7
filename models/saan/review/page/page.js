"use strict";
const { store, origins, groups } = JSON.parse(document.getElementById("data").textContent);
const PAGE = 50;
const REASONS = {
  bank_match: "known picture",
  uncertain: "uncertain",
  text_far_from_picture: "text far from picture",
  model_unfit: "other language",
  failed: "failed",
  audit: "random audit",
};
const [list, search, filter, counts, more] = ["groups", "search", "filter", "counts", "more"].map((id) =>
  document.getElementById(id),
);

for (const group of groups) {
  group.posts = group.posts.map(([origin, row, id, score, text, hash]) => ({
    origin: origins[origin], row, id, score, group,
    text: text === 0 ? group.text : text,
    hash: hash === 0 ? group.hash : hash,
  }));
}

// A group's mark covers its posts, unless a post has its own. Marks are stored one by one,
// so that two tabs do not overwrite each other. Where storage fails they last until the page closes.
const marks = new Map();
let unstored = false;
const keyOf = (item) => `saan ${store} ` + (item.posts ? item.name : `${item.group.name} ${item.origin.source_file} ${item.row}`);
const ownMark = (item) => marks.get(keyOf(item));
const markOf = (item) => ownMark(item) ?? (item.group && ownMark(item.group));

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    unstored = true;
  }
}

function setMark(item, label) {
  const key = keyOf(item);
  if (label) marks.set(key, { label, time: new Date().toISOString() });
  else marks.delete(key);
  withStorage((storage) => (label ? storage.setItem(key, JSON.stringify(marks.get(key))) : storage.removeItem(key)));
  showMarks();
}

function save() {
  const lines = groups.flatMap((group) => group.posts).filter(markOf).map((post) => JSON.stringify({
    id: post.id,
    text: post.text,
    label: markOf(post).label,
    ...post.origin,
    source_row: post.row,
    picture_hash: post.hash,
    repost_group: post.group.name,
    decided_at: markOf(post).time,
  }) + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  element("a", { href, download: "decisions.jsonl" }).click();
}

// Strings become text nodes here and nowhere else, so a post is never read as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function shaded(effect, largest, opacity, text) {
  const node = element("span", { title: `${effect > 0 ? "+" : ""}${effect} log odds of fake` }, text);
  node.style.background = `rgba(${effect > 0 ? "230,60,40" : "30,160,90"},${(opacity * Math.abs(effect)) / largest})`;
  return node;
}

function markable(tag, className, item, ...children) {
  return element(tag, { className: `item ${className}`, tabIndex: -1, item }, ...children);
}

function markButtons(item) {
  return element("p", { className: "marks" }, ...["fake", "real", "unsure"].map((label) => {
    const onclick = () => setMark(item, ownMark(item)?.label === label ? null : label);
    const button = element("button", { item, value: label, onclick }, label);
    button.style.setProperty("--mark", `var(--${label})`);
    return button;
  }));
}

function singlePosts(group) {
  const details = element("details", {}, element("summary", { className: "muted" }, "Single posts"));
  const next = element("button", { onclick: addPosts }, "More posts");
  let shown = 0;
  function addPosts() {
    for (const post of group.posts.slice(shown, (shown += PAGE))) {
      const facts = `${post.id ?? "no id"}, row ${post.row}, p_fake ${post.score ?? "none"}`;
      details.append(markable("div", "post", post,
        element("p", { className: "muted text" }, facts),
        element("p", { className: "text" }, post.text),
        markButtons(post)));
    }
    details.append(next);
    next.hidden = shown >= group.posts.length;
    showMarks();
  }
  details.fill = () => shown || addPosts();
  details.ontoggle = details.fill;
  return details;
}

function card(group) {
  const { why, match, posts } = group;
  const effects = why ? [...why.words.map(([, effect]) => effect), ...why.regions] : [];
  const largest = Math.max(0.2, ...effects.map(Math.abs));
  const facts = [`${posts.length.toLocaleString("en")} ${posts.length > 1 ? "posts" : "post"}`];
  if (group.similarity !== null) facts.push(`similarity ${group.similarity.toFixed(2)}`);
  return markable("article", "", group,
    element("div", { className: "picture" },
      group.thumbnail
        ? element("img", { src: group.thumbnail, alt: "The post's picture" })
        : element("p", { className: "muted" }, group.hash ? "Picture not available" : "No picture"),
      why && element("div", { className: "cells" }, ...why.regions.map((effect) => shaded(effect, largest, 0.4)))),
    element("div", { className: "body" },
      element("p", {},
        element("b", { className: group.label }, group.label ? `${group.label}, p_fake ${posts[0].score.toFixed(2)}` : "not scored"),
        element("span", { className: "muted" }, ` ${facts.join(", ")} `),
        ...group.reasons.map((reason) => element("span", { className: "tag" }, REASONS[reason] ?? reason))),
      element("p", { className: "text" }, group.text),
      group.error && element("p", { className: "note text" }, group.error),
      why && element("p", { className: "muted text" }, "Red moved the score to fake, green to real: ",
        ...why.words.map(([word, effect]) => shaded(effect, largest, 0.6, word))),
      markButtons(group),
      singlePosts(group)),
    match && element("div", { className: "known" },
      match.thumbnail && element("img", { src: match.thumbnail, alt: "The known picture" }),
      element("p", { className: `text ${match.label}` }, `Known ${match.label}: ${match.id} (${match.score.toFixed(2)})`),
      element("p", { className: "muted text" }, match.text)));
}

const isMarked = (group) => marks.size > 0 && group.posts.some(markOf);
const FILTERS = {
  all: () => true,
  queued: (group) => group.reasons.length,
  fake: (group) => group.label === "fake",
  marked: isMarked,
  unmarked: (group) => !isMarked(group),
};
for (const [reason, title] of Object.entries(REASONS)) {
  FILTERS[reason] = (group) => group.reasons.includes(reason);
  filter.append(new Option(`Reason: ${title}`, reason));
}

let matching = [];
function applyFilter() {
  const wanted = search.value.toLowerCase();
  const mentions = (post) => `${post.id ?? ""} ${post.text ?? ""}`.toLowerCase().includes(wanted);
  matching = groups.filter((group) => FILTERS[filter.value](group) && group.posts.some(mentions));
  list.replaceChildren();
  showMore();
}

function showMore() {
  list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(card));
  more.hidden = list.children.length === matching.length;
  showMarks();
}

function showMarks() {
  for (const button of list.querySelectorAll(".marks button")) {
    button.ariaPressed = markOf(button.item)?.label === button.value;
  }
  counts.textContent = `${matching.length} of ${groups.length} groups, ${groups.filter(isMarked).length} marked`
    + (unstored ? ". This browser is not keeping marks: save before you leave." : "");
}

const focused = () => document.activeElement.closest(".item");

function move(step) {
  if (step > 0 && focused()?.closest("article") === list.lastChild) showMore();
  const items = [...list.querySelectorAll("article, details[open] .post")];
  (items[items.indexOf(focused()) + step] ?? focused() ?? items[0])?.focus();
}

function markFocused(label) {
  if (!focused()) return;
  setMark(focused().item, label);
  if (label) move(1);
}

function toggleSinglePosts() {
  const article = focused()?.closest("article");
  if (!article) return;
  const details = article.querySelector("details");
  details.fill();
  details.open = !details.open;
  (details.open ? details.querySelector(".post") : article).focus();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  f: () => markFocused("fake"),
  r: () => markFocused("real"),
  u: () => markFocused("unsure"),
  x: () => markFocused(null),
  o: toggleSinglePosts,
  s: save,
  "/": () => search.focus(),
};
document.onkeydown = (event) => {
  if (event.target === search) {
    if (event.key === "Enter") move(1);
  } else if (KEYS[event.key] && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key]();
  }
};
search.oninput = filter.onchange = applyFilter;
more.onclick = showMore;
document.getElementById("save").onclick = save;

withStorage((storage) => {
  for (const key of Object.keys(storage)) if (key.startsWith(`saan ${store} `)) marks.set(key, JSON.parse(storage[key]));
});
applyFilter();
list.firstChild?.focus({ preventScroll: true });
