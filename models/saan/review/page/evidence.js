// Drawing a post and what is known of it. The review page and the explanation share this.

const TEXT_SHOWN = 600;
// In log odds. Effects are shaded against the largest, or against this if all are slight.
const LEAST_FULL_EFFECT = 0.4;

function postText(text) {
  if (!text) return element("p", { className: "muted" }, "No words");
  const words = element("span", {}, text.slice(0, TEXT_SHOWN));
  const showAll = () => {
    words.textContent = text;
    more.remove();
  };
  const more = text.length > TEXT_SHOWN && button({ className: "link" }, showAll, `… show all ${counted(text.length, "character")}`);
  return element("p", { className: "text", dir: "auto" }, words, more);
}

function pictureWords({ pictureText }) {
  return pictureText && element("div", { className: "read" },
    element("p", { className: "muted" }, "Words read in its pictures"), postText(pictureText.replaceAll("\n\n", " · ").replaceAll("\n", " ")));
}

function postPlace(post, ...more) {
  const place = `row ${post.row} of ${post.file.split(/[\\/]/).at(-1)}`;
  return element("p", { className: "muted place" },
    ...(post.id ? ["Post ", element("bdi", {}, post.id), ", "] : ["Post without an id, "]), place, ...more);
}

// What the bank knows comes before what the model guesses.
function headings(evidence) {
  const fakesFirst = evidence.known.toSorted((one, other) => one.label.localeCompare(other.label));
  const known = fakesFirst.map((entry) => element("b", { className: `known-${entry.label}` }, entry.heading));
  return element("h2", {}, ...known, element("span", { className: "guess" }, evidence.guess));
}

function knownEntries(post, evidence) {
  return element("div", {}, ...evidence.known.map((entry) => element("div", { className: "known" },
    entry.picture && enlargeable(entry.picture, "The known picture", post, evidence),
    element("div", { className: "body" },
      element("p", { className: "muted" }, `Known ${entry.label} ${entry.part.endsWith("text") ? "claim" : "post"} `, element("bdi", {}, entry.id)),
      entry.credit && element("p", { className: "muted", dir: "auto" }, entry.credit),
      entry.text && postText(entry.text),
      entry.link && element("a", { href: entry.link, target: "_blank", rel: "noopener noreferrer" }, entry.link)))));
}

function reasoning({ sentences, influence, scoredPicture }) {
  const told = element("ul", {}, ...sentences.map((sentence) => element("li", {}, sentence)));
  if (!influence) return told;
  const { words, regions } = influence;
  const largest = Math.max(LEAST_FULL_EFFECT, ...words.map((word) => Math.abs(word.effect)), ...regions.map(Math.abs));
  const shaded = (effect, text) => {
    const strongest = text ? 0.45 : 0.7;
    const background = `rgb(var(--${effect > 0 ? "raises" : "lowers"}) / ${(strongest * Math.abs(effect)) / largest})`;
    return element("span", { style: { background } }, text);
  };
  const cells = element("span", { className: "cells" }, ...regions.map((effect) => shaded(effect)));
  return element("div", {}, told, element("div", { className: "shading" },
    regions.length && framedPicture(scoredPicture, "The picture, shaded by what moved the score", cells),
    element("div", { className: "body" },
      element("p", { className: "text", dir: "auto" }, ...words.map((word) => shaded(word.effect, word.text))),
      element("p", { className: "legend" }, shaded(largest / 2, "Orange"), " raised the score, and ", shaded(-largest / 2, "blue"), " lowered it."))));
}
