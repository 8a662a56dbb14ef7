"""The card that goes into a model's folder."""

import jinja2

from saan.inference.model import Model


def write_card(model: Model) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("saan", "training"), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["figure"] = lambda value: "n/a" if value is None else f"{value:.3f}"
    templates.filters |= {"count": "{:,}".format, "code": "`{}`".format}
    return templates.get_template("card.md.jinja").render(
        id=model.id,
        runs_network=model.classifier.runs_network,
        used=model.calibration(),
        **dict(model.settings),
        **model.training,
    )
