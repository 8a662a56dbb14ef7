"""Filling a template of the folder `page`. Every value is escaped."""

from pathlib import Path
from typing import Any

import jinja2

from saan.outputs import write_whole


def write_html(page: Path, template: str, **values: Any) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("saan.review", "page"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    write_whole(page, templates.get_template(template).render(values).encode(errors="replace"))
