"""A team's figures as one offline page. It has no script: its plots are SVG."""

from pathlib import Path

from saan.review.stats import wording
from saan.review.templates import write_html


def write_stats_page(figures: wording.Figures, title: str, page: Path) -> None:
    stories = [*figures["largest_stories"], *figures["growing_stories"]]
    days = sorted({day["day"] for story in stories for day in story["by_day"]})

    def posts_by_day(story: wording.Figures) -> list[int]:
        posts = {day["day"]: day["posts"] for day in story["by_day"]}
        return [posts.get(day, 0) for day in days]

    write_html(
        page,
        "stats.html.jinja",
        title=title,
        figures=figures,
        summary=wording.summary(figures),
        missed=list(wording.missed_sentences(figures)),
        tables=wording.tables(figures),
        days=days,
        posts_by_day=posts_by_day,
        number=wording.number,
        percent=wording.percent,
    )
