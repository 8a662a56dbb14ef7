// The decisions file: a line of JSON for each decided post. reading/decisions.py reads it too.

const LABELS = ["fake", "real", "unsure"];
// The page of saan 0.1 cut texts here.
const TEXT_COMPARED = 2000;

function decisionLines(posts, marks) {
  const embedded = new Set();
  function picture(hash, standIn) {
    const name = standIn ?? hash;
    const copy = embedded.has(name) ? {} : { data: pictureData(name), frames: framesOf(name)?.map((frame) => pictureData(frame.name)) };
    embedded.add(name);
    return { hash, shown_as: standIn ?? undefined, ...copy };
  }
  return posts.filter((post) => marks.entryOf(post)).map((post) => {
    const { label, reviewer, note, alone, time } = marks.entryOf(post);
    return JSON.stringify({
      id: post.id,
      text: post.text,
      label,
      reviewer: reviewer || null,
      note: note || null,
      decided_at: new Date(time).toISOString(),
      marked_alone: alone,
      ...post.origin,
      source_row: post.row,
      repost_group: post.group.name,
      picture_hash: post.pictures[0] ?? null,
      pictures: post.pictures.map((hash) => picture(hash, post.standIn)),
    }) + "\n";
  });
}

function download(lines) {
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  element("a", { href, download: "decisions.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 600_000);
}

function parseDecision(line) {
  try {
    const decision = JSON.parse(line);
    const time = Date.parse(decision.decided_at);
    const isValid = [...LABELS, null].includes(decision.label) && Number.isInteger(decision.source_row);
    if (!isValid || Number.isNaN(time)) return null;
    const { label, note, reviewer, marked_alone: alone } = decision;
    return { decision, mark: { label, note: String(note ?? ""), reviewer: String(reviewer ?? ""), alone: Boolean(alone), time } };
  } catch {
    return null;
  }
}

// A file's name and row are not enough, since each night's input may have the same name.
function isAbout(decision, post) {
  const start = (text) => [...String(text ?? "").slice(0, 2 * TEXT_COMPARED)].slice(0, TEXT_COMPARED).join("");
  return post.file === decision.source_file
    && post.id === (decision.id ?? null)
    && (post.pictures[0] ?? null) === decision.picture_hash
    && start(post.text) === start(decision.text);
}

// Pairs posts with their marks in the files, and counts the decisions on other posts. Throws if a line is no decision.
async function readDecisions(files, posts) {
  const atRow = Map.groupBy(posts, (post) => post.row);
  const found = [];
  let elsewhere = 0;
  for (const file of files) {
    for (const [index, line] of (await file.text()).split("\n").entries()) {
      if (!line.trim()) continue;
      const parsed = parseDecision(line);
      if (!parsed) throw new Error(`Line ${index + 1} of ${file.name} is not a decision.`);
      const post = atRow.get(parsed.decision.source_row)?.find((own) => isAbout(parsed.decision, own));
      if (post) found.push([post, parsed.mark]);
      else elsewhere += 1;
    }
  }
  return { found, elsewhere };
}
