// Drawing a post and what is known of it. The review page and the explanation share this.

const TEXT_SHOWN = 600;
const ENTRIES_UNFOLDED = 2;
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
function headings({ known, guess }) {
  const strongest = [...Map.groupBy(known, (entry) => entry.label)].map(([label, entries]) =>
    element("b", { className: `known-${label}` }, (entries.find((entry) => !entry.isClaim) ?? entries[0]).headings[0]));
  return element("h2", {}, ...strongest, element("span", { className: "guess" }, guess));
}

function earlierUses(evidence) {
  return element("div", {}, ...evidence.earlierUses.map(({ opening, isFound, words }) =>
    element("div", { className: "known earlier" }, element("div", { className: "body" },
      element("p", { className: "muted" }, opening),
      isFound ? postText(words) : element("p", { className: "muted" }, "Its scored file is gone, and its words with it.")))));
}

// `size` is the number of posts in the story, if that is what the entry is shown for.
function knownEntry(entry, enlarge, size) {
  const facts = [
    `Match: ${entry.strength}`,
    size > 1 && `${entry.posts.toLocaleString("en")} of the ${counted(size, "post")}`,
    entry.repeats.length && `${entry.repeats.length.toLocaleString("en")} more with this picture`,
  ];
  return element("div", { className: "known" },
    entry.picture && enlargeable(entry.picture, "The known picture", enlarge),
    element("div", { className: "body" },
      element("p", { className: "muted", title: entry.headings.join(". ") },
        element("b", { className: `known-${entry.label}` }, `Known ${entry.label} ${entry.isClaim ? "claim" : "post"} `),
        element("bdi", {}, entry.id)),
      entry.credit && element("p", { className: "muted", dir: "auto" }, entry.credit),
      element("p", { className: "muted strength" }, facts.filter(Boolean).join(" · ")),
      entry.words && postText(entry.words),
      entry.link && element("a", { href: entry.link, target: "_blank", rel: "noopener noreferrer" }, entry.link)));
}

function knownEntries(post, evidence, size) {
  const { known, otherEntries } = evidence;
  const draw = (entry) => knownEntry(entry, () => openViewer(post, evidence, [entry]), size);
  const shown = Math.max(ENTRIES_UNFOLDED, new Set(known.map((entry) => entry.label)).size);
  const folded = known.length + otherEntries.length - shown;
  const others = otherEntries.length ? element("p", { className: "muted" }, `Also ${otherEntries.join(", ")}`) : "";
  return element("div", {}, ...known.slice(0, shown).map(draw),
    folded > 0 && folder("entries", `${folded.toLocaleString("en")} more from the bank`, (details) => details.append(...known.slice(shown).map(draw), others)));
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
