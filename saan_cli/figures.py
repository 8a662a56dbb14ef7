"""An evaluation's figures as tables."""

from typing import Any

from saan_cli.display import cell, say, show_table

_HEADLINE = {"accuracy": "Accuracy", "auc": "AUC", "per_picture_accuracy": "Accuracy per picture"}
_LEADING = {
    "recall_at_budget": "Share of fakes found within the budget",
    "precision_at_budget": "Precision within the budget",
    "recall": "Share of fakes labelled fake",
    "false_alarms": "Share of real posts labelled fake",
    "auc": "AUC",
} | _HEADLINE
_PER_CLASS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_QUEUES = {"both": "As scored", "matches_alone": "Matches alone", "model_alone": "The model alone"}
_QUEUE_FIGURES = {
    "stories": "Stories queued",
    "fakes_queued": "Share of fakes queued",
    "real_queued": "Share of real posts queued",
    "precision": "Share of reviews that find a fake",
}
_MOST_GROUPS = 30


def show_figures(figures: dict[str, Any]) -> None:
    say(f"{figures['data']}: {figures['posts']:,} posts, {figures['pictures']:,} pictures")
    say(f"Model {figures['model_id']} on {figures['device']}, {figures['encoder_precision']}")
    for reason, count in figures["skipped"].items():
        say(f"Left out, {reason}: {count:,}")
    fakes, budget = figures["classes"]["fake"]["posts"], figures["review_budget"]
    say(f"{fakes:,} posts are fake. The review budget is the {budget:,} highest scores.")
    rows = [(title, figures[name], figures["intervals"][name]) for name, title in _LEADING.items()]
    rows.append(("Accuracy of calling every post real", 1 - fakes / figures["posts"], None))
    rows.append(("Calibration error", figures["calibration_error"], None))
    rows.append(("Calibration error per picture", figures["per_picture_calibration_error"], None))
    show_table("Overall", ("", "Figure", "95% interval"), rows)
    if queue := figures.get("queue"):
        sources = {title: queue[name] for name, title in _QUEUES.items()}
        _show_named(
            f"The queue with the bank, for a budget of {queue['budget']:,} stories", sources, _QUEUE_FIGURES
        )
    if alone := figures.get("claims_only"):
        ways = {"Both questions": figures, "--claims-only": alone}
        _show_named("With and without asking whether a post is a claim", ways, _HEADLINE)
    _show_named("By class", figures["classes"], _PER_CLASS | {"posts": "Posts"})
    _show_named("Confusion matrix", figures["confusion"], {"fake": "Called fake", "real": "Called real"})
    _show_operating_points(figures)
    for title, groups in (("By event", figures["events"]), ("By status", figures["statuses"])):
        if len(groups) > 1:
            largest = dict(list(groups.items())[:_MOST_GROUPS])
            shown = title if len(largest) == len(groups) else f"{title} (the {_MOST_GROUPS} largest)"
            _show_named(shown, largest, {"posts": "Posts", "fake": "Fake"} | _HEADLINE)
    if "baselines" in figures:
        _show_named("Baselines on the same split", figures["baselines"] | {"this model": figures}, _HEADLINE)
    if compared := figures.get("compared"):
        columns = (figures, compared, compared["gain"], compared["gain_intervals"])
        both = [(title, *(column[name] for column in columns)) for name, title in _LEADING.items()]
        show_table(
            "Two models", ("", figures["model_id"], compared["model_id"], "Gain", "95% interval"), both
        )
        say(f"Overlap with the second model's training data: {compared['overlap']:,} posts.")
    _show_overlap(figures["overlap"])
    if published := figures.get("published"):
        models = published["models"] | {"this model, on our split": figures}
        _show_named("Published in the SAAN paper", models, {"accuracy": "Accuracy"} | _PER_CLASS)
        say(published["note"])
    elif "published" in figures:
        say("This is only part of the dataset, so no published figures stand beside it.")


def _show_named(title: str, rows: dict[str, dict[str, Any]], columns: dict[str, str]) -> None:
    show_table(
        title, ("", *columns.values()), [(name, *(row[c] for c in columns)) for name, row in rows.items()]
    )


def _show_operating_points(figures: dict[str, Any]) -> None:
    rate = f"{100 * figures['prevalence']:.3g}%"
    if points := figures.get("operating_points"):
        named = {f"{point['false_positive_rate']:.0%} false positives": point for point in points}
        columns = {"recall": "Recall", "precision": f"Precision if {rate} are fake", "threshold": "Threshold"}
        _show_named("Operating points", named, columns)
    if point := figures.get("at_target_precision"):
        say(
            f"--threshold {point['threshold']:.6g} gives precision {point['precision']:.3f} and recall "
            f"{point['recall']:.3f} if {rate} are fake."
        )
    elif "at_target_precision" in figures:
        say("No threshold reaches the target precision on these posts.")


def _show_overlap(overlap: dict[str, Any]) -> None:
    line = f"Overlap with the model's training data: {overlap['posts']:,} posts"
    if overlap["posts"]:
        line += f" ({overlap['same_picture']:,} share a picture, {overlap['same_text']:,} a text)"
        if rest := overlap["without_them"]:
            line += f". Without them: accuracy {cell(rest['accuracy'])}, AUC {cell(rest['auc'])}"
    say(f"{line}.")
