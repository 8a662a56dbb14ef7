"""The paper's six ablations, and each path alone, on twitter and weibo-ced."""

import tempfile
from pathlib import Path

import click

from commands import print_row
from posts import BenchmarkPosts
from saan.choices import ABLATIONS
from saan.config import Config
from saan.metrics import Scored, headline
from saan.training.data.examples import picture_indices, select_for_training
from saan.training.run import TrainingData, fit_model


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--dataset", "names", multiple=True, default=["twitter", "weibo-ced"])
@click.option("--without", "parts", multiple=True, default=["nothing", *ABLATIONS])
def main(data: Path, names: tuple[str, ...], parts: tuple[str, ...]) -> None:
    source = BenchmarkPosts(data)
    print_row("Data", "Without", "Held-out loss", "The network's weight", "Accuracy", "AUC", "Per picture")
    for name in names:
        if name == "twitter":
            given, test = [source.twitter(name, "train")], source.twitter(name)
        else:
            given, test = [source.weibo("train"), source.weibo("validation")], source.weibo("test")
        for part in parts:
            config = Config().changing(**ABLATIONS.get(part, {}))
            training, *validation = (select_for_training(examples, config) for examples in given)
            with tempfile.TemporaryDirectory() as work:
                encoded = TrainingData(training, *validation[:1])
                model = fit_model(config, encoded, source.runtime, Path(work))
            scored = Scored(test.is_fake, source.p_fake(model, test.posts), picture_indices(test.posts))
            found = next(iter(model.training["held_out"].values()))
            print_row(name, part, found["whole"]["loss"], found["network_weight"], *headline(scored).values())


if __name__ == "__main__":
    main()
