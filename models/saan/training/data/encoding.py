"""Giving labelled posts their features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from saan.config import Config
from saan.encoders.encoder import Output
from saan.encoders.extraction import Views, text_features
from saan.encoders.features import EncodedPost
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.progress import progress_bar
from saan.reading.labelled import LabelledPosts
from saan.reading.posts import Post
from saan.training.data.examples import Examples, select_for_training, skip_reason


class ExampleEncoder:
    """Pictures come first. They tell which reposts are thinned away, whose texts then need no features."""

    def __init__(self, wanted: Mapping[str, Output], runtime: Runtime) -> None:
        of_text = text_features(wanted)
        self._texts = PostEncoder({name: wanted[name] for name in of_text}, runtime)
        self._pictures = PostEncoder({name: wanted[name] for name in wanted if name not in of_text}, runtime)

    def whole(self, source: LabelledPosts, views: Views | None = None) -> Examples:
        return self._with_texts(self._with_pictures(source, views))

    def selected(self, source: LabelledPosts, config: Config, views: Views | None = None) -> Examples:
        return self._with_texts(select_for_training(self._with_pictures(source, views), config))

    def _with_pictures(self, source: LabelledPosts, views: Views | None) -> Examples:
        posts = _encoded(self._pictures, source.posts(), f"Pictures of {source.name}", source.count, views)
        return _usable(Examples(source.name, [], Counter()), posts)

    def _with_texts(self, examples: Examples) -> Examples:
        written = {post.text_key: Post(post.post.text) for post in examples.posts if post.text}
        encoded = _encoded(self._texts, written.values(), f"Texts of {examples.name}", len(written))
        by_key = dict(zip(written, encoded, strict=True))

        def with_text(post: EncodedPost) -> EncodedPost:
            if not (found := by_key.get(post.text_key)):
                return post
            return found if found.post.error else replace(post, text=found.text)

        return _usable(examples, map(with_text, examples.posts))


def _encoded(
    encoder: PostEncoder, posts: Iterable[Post], title: str, count: int, views: Views | None = None
) -> Iterator[EncodedPost]:
    with progress_bar(title, count, "posts", show=encoder.runtime.show_progress) as bar:
        for chunk in encoder.encode(posts, views):
            bar.update(len(chunk))
            yield from chunk


def _usable(examples: Examples, posts: Iterable[EncodedPost]) -> Examples:
    """The examples with these posts in place of their own, less those that failed or have no label."""
    kept, skipped = [], examples.skipped.copy()
    for post in posts:
        if reason := skip_reason(post):
            skipped[reason] += 1
        else:
            kept.append(post)
    return replace(examples, posts=kept, skipped=skipped)
