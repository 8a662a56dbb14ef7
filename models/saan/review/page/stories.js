// The page's stories, their wordings (repost groups), and their posts. Each of the three is a subject: it can
// be marked, and has a `story`, `posts`, the `parts` that it opens into, and a `depth`.

const [STORY, WORDING, POST] = [0, 1, 2];

function unpackWording([name, packedPosts], story) {
  const wording = { name, story, depth: WORDING, posts: [] };
  for (const [key, origin, row, id, queued, label, guess, text, words, pictures, standIn] of packedPosts) {
    const [lead] = wording.posts;
    const post = {
      key, row, id, queued, label, standIn, wording, story,
      depth: POST,
      parts: [],
      origin: data.origins[origin],
      file: data.origins[origin].source_file,
      guess: data.guesses[guess],
      // `text` is the input's, for the decisions, and `words` are what is displayed.
      text: text === 0 ? lead.text : text,
      words: text === 0 ? lead.words : words || text,
      pictures: pictures === 0 ? lead.pictures : pictures,
    };
    post.posts = [post];
    wording.posts.push(post);
  }
  wording.queued = wording.posts.some((post) => post.queued);
  wording.parts = wording.posts.length > 1 ? wording.posts : [];
  return wording;
}

const stories = data.stories.map((stored, rank) => {
  const story = { ...stored, rank, depth: STORY, queued: stored.reasons.length > 0 };
  story.story = story;
  story.wordings = stored.wordings.map((packed) => unpackWording(packed, story));
  story.samples = stored.samples.map((place) => story.wordings[place]);
  story.posts = story.wordings.flatMap((wording) => wording.posts);
  story.parts = story.wordings.length > 1 ? [...new Set([...story.samples, ...story.wordings])] : story.wordings[0].parts;
  return story;
});
const allPosts = stories.flatMap((story) => story.posts);

const countedStories = (count) => counted(count, "story", "stories");
