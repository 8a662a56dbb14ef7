// The decisions file: a line of JSON for each post with a mark or a note. reading/decisions.py reads it too.

// The page of saan 0.1 cut texts here.
const TEXT_COMPARED = 2000;
const SUBJECTS = ["story", "wording", "post"];

function decisionLines(posts, { marks, notes }) {
  const embedded = new Set();
  function picture(hash, standIn) {
    const name = standIn ?? hash;
    const copy = embedded.has(name) ? {} : { data: pictureData(name), frames: framesOf(name)?.map((frame) => pictureData(frame.name)) };
    embedded.add(name);
    return { hash, shown_as: standIn ?? undefined, ...copy };
  }
  const isoTime = (entry) => (entry ? new Date(entry.time).toISOString() : null);
  return posts.filter((post) => marks.entryOf(post) || notes.entryOf(post)).map((post) => {
    const [mark, note] = [marks.entryOf(post), notes.entryOf(post)];
    const { label, reviewer, alone, apart, seen } = marks.content(mark ?? { seen: false });
    return JSON.stringify({
      id: post.id,
      text: post.text,
      label,
      seen,
      reviewer: reviewer || null,
      decided_at: isoTime(mark),
      marked_alone: alone,
      marked_apart: apart,
      note: note?.note || null,
      note_by: note?.reviewer || null,
      noted_at: isoTime(note),
      note_on: note ? SUBJECTS[depthOf(note)] : null,
      ...post.origin,
      source_row: post.row,
      story: post.story.name,
      repost_group: post.wording.name,
      picture_hash: post.pictures[0] ?? null,
      // Only what was seen is ever banked or learned, and so needs its copy.
      pictures: post.pictures.map((hash) => (seen ? picture(hash, post.standIn) : { hash })),
    }) + "\n";
  });
}

function download(lines) {
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  element("a", { href, download: "decisions.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 600_000);
}

// A line's mark and note, of which either may be missing. In a line of saan 0.2, the note is the mark's.
function entriesOf(line) {
  const reviewer = String(line.reviewer ?? "");
  const given = { reviewer, alone: Boolean(line.marked_alone), apart: Boolean(line.marked_apart), time: Date.parse(line.decided_at) };
  const noted = line.noted_at
    ? { reviewer: String(line.note_by ?? ""), ...givenTo({ depth: SUBJECTS.indexOf(line.note_on) }), time: Date.parse(line.noted_at) }
    : line.note && given;
  return {
    mark: (line.label || line.decided_at || !line.noted_at) && { ...given, label: line.label, seen: isSeen(line) },
    note: noted && { ...noted, note: String(line.note ?? "") },
  };
}

function parseDecision(text) {
  try {
    const decision = JSON.parse(text);
    const entries = entriesOf(decision);
    const isValid = (decision.label === null || Object.hasOwn(LABELS, decision.label)) && Number.isInteger(decision.source_row);
    return isValid && !Object.values(entries).some((entry) => Number.isNaN(entry?.time)) ? { decision, entries } : null;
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

// Pairs posts with their marks and notes in the files, and counts the decisions on other posts. Throws if a line is no decision.
async function readDecisions(files, posts) {
  const atRow = Map.groupBy(posts, (post) => post.row);
  const found = [];
  let elsewhere = 0;
  for (const file of files) {
    for (const [index, line] of (await file.text()).split("\n").entries()) {
      if (!line.trim()) continue;
      const parsed = parseDecision(line);
      if (!parsed) throw new Error(`Line ${index + 1} of ${file.name} is not a decision.`);
      const post = atRow.get(parsed.decision.source_row)?.find((candidate) => isAbout(parsed.decision, candidate));
      if (post) found.push([post, parsed.entries]);
      else elsewhere += 1;
    }
  }
  return { found, elsewhere };
}
