// Drawing the page's pictures in their own shapes, small or large.

const storedPicture = (name) => byId(`picture-${name}`);
const pictureData = (name) => storedPicture(name)?.textContent;

// A picture is decoded only once it comes near the screen.
const nearScreen = new IntersectionObserver((changes) => {
  for (const { target } of changes.filter((change) => change.isIntersecting)) {
    target.src = pictureData(target.dataset.picture);
    nearScreen.unobserve(target);
  }
}, { rootMargin: "1000px" });

// The frame has its size before the picture is decoded, so nothing jumps. The styles set --tallest.
function framedPicture(name, alt, ...overlays) {
  const { width, height } = storedPicture(name).dataset;
  const image = element("img", { alt });
  image.dataset.picture = name;
  nearScreen.observe(image);
  const style = { aspectRatio: `${width} / ${height}`, width: `min(100%, var(--tallest) * ${width / height})` };
  return element("span", { className: "frame", style }, image, ...overlays);
}

const FRAMES_ON_A_CARD = 6;

const shownPictures = (post) => (post.standIn ? [post.standIn] : post.pictures);
const framesOf = (name) => data.videos[name]?.map(([seconds, frame]) => ({ name: frame, seconds }));
const hasItsPictures = (post) => shownPictures(post).every((name) => framesOf(name) || storedPicture(name));
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function stillCaption(post, index, { seconds, isScored, isMatched }) {
  if (post.standIn) return "The picture of a repost, of which this post has a near copy";
  const [isFrame, count] = [seconds !== undefined, post.pictures.length];
  if (count === 1 && !isFrame) return "The post's picture";
  const file = count === 1 ? "The post's video" : `${isFrame ? "Video" : "Picture"} ${index + 1} of ${count}`;
  return [isFrame ? `${file} at ${clock(seconds)}` : file, isScored && "gave the score", isMatched && "matched"].filter(Boolean).join(", ");
}

// For each of the post's files, the picture or the video's frames.
function stillsOf(post, evidence) {
  return shownPictures(post).map((file, index) => (framesOf(file) ?? [{ name: file }]).map(({ name, seconds }) => {
    const still = { name, seconds, isScored: name === evidence?.scoredPicture, isMatched: name === evidence?.matchedPicture };
    return { ...still, caption: stillCaption(post, index, still) };
  }));
}

// Each known picture stands beside the one that matched it, which may be that of another post of the story.
function openViewer(post, evidence, entries = evidence?.known.filter((entry) => entry.picture).slice(0, 1) ?? []) {
  const stills = stillsOf(post, evidence).flat();
  const pairs = entries.flatMap((entry) => {
    const place = stills.findIndex(({ name }) => !entry.matchedPicture || name === entry.matchedPicture);
    const matched = place < 0 ? { name: entry.matchedPicture, caption: "The picture that matched, of another post" } : stills.splice(place, 1)[0];
    return [matched, { name: entry.picture, caption: `Known ${entry.label}: ${entry.id}` }];
  });
  const figures = [...pairs, ...stills].filter(({ name }) => storedPicture(name)).map(({ name, caption }) =>
    element("figure", {}, element("figcaption", {}, caption), framedPicture(name, caption)));
  if (!figures.length) return;
  byId("viewed").replaceChildren(...figures);
  byId("viewer").showModal();
}

function enlargeable(name, alt, enlarge, ...overlays) {
  return button({ className: "enlarge", title: "Enlarge" }, enlarge, framedPicture(name, alt, ...overlays));
}

// Evenly spread, with the one that matched in place of its neighbour.
function stillsOnCard(stills) {
  const count = Math.min(stills.length, FRAMES_ON_A_CARD);
  return Array.from({ length: count }, (_, part) => {
    const span = stills.slice(Math.floor((part * stills.length) / count), Math.floor(((part + 1) * stills.length) / count));
    return span.find((still) => still.isMatched) ?? span[0];
  });
}

function timeMark({ seconds, isMatched }) {
  return seconds !== undefined && element("span", { className: "time" }, clock(seconds), isMatched && " matched");
}

function postPictures(post, evidence) {
  const pictures = stillsOf(post, evidence).flatMap(stillsOnCard).map((still) => (storedPicture(still.name)
    ? enlargeable(still.name, still.caption, () => openViewer(post, evidence), timeMark(still))
    : element("p", { className: "muted" }, "Picture not available")));
  return element("div", { className: "pictures" }, ...pictures,
    !pictures.length && !evidence?.problem && element("p", { className: "muted" }, "No picture"));
}

byId("viewer").onclick = onSingleClick(() => byId("viewer").close());
