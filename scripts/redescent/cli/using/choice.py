"""Chooses a network by its validation loss, and gets its weights."""

import math
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from redescent import store
from redescent.data.portal.access import Access
from redescent.data.sources import Data
from redescent.errors import InputError, suggest
from redescent.machine import THREAD_VARIABLES
from redescent.specs.products import TableSpec
from redescent.specs.runs import Run
from redescent.store.records import Record, read_record
from redescent.tasks.registry import task_named

# Below this size, training jobs have one thread. With the same, training again gives the same bits.
MOST_PARAMETERS_OF_ONE_THREAD = 10**7


@dataclass(frozen=True)
class Choice:
    """A run, and the evaluation at which its network is taken."""

    run: Run
    record: Record
    evaluation: dict[str, Any]
    data: Data

    @property
    def description(self) -> str:
        metric = str(self.run.task.chosen_by)
        return (
            f"run {self.run.id} (width {self.run.settings.width}, seed {self.run.seed}) at epoch "
            f"{self.evaluation['epoch']:.4g}, with a {self.run.task.quantity(metric).label} of "
            f"{self.evaluation[metric]:.4g}"
        )


def say(sentence: str) -> None:
    print(sentence, file=sys.stderr)


def _run_of(record: Record) -> Run:
    stored = record.identity["settings"]
    settings = task_named(stored["task"]).settings.model_validate(stored)
    return Run(settings, record.identity["seed"], tuple(record.identity["data"]))


def choose(study: TableSpec, run_id: str | None) -> Choice:
    if study.dataset and not study.data:
        raise InputError(
            "TABLES: these tables do not say how their data were read. If they are yours, "
            "`redescent run tables` makes them again, with no training."
        )
    if run_id and run_id not in study.runs:
        raise InputError(f"--run: the study has no run {run_id!r}. {suggest(run_id, study.runs)}")
    if "balanced" in study.swept and not run_id:
        raise InputError(
            "--run: this study sweeps `balanced`, so its validation losses cannot be compared. "
            "Name a run from runs.csv."
        )
    if study.borrowed and (not run_id or run_id in study.borrowed):
        raise InputError(
            f"TABLES: {len(study.borrowed):,} of its runs are the reference's, which has no "
            "weights. Name another one by --run, or train all without `use_reference`."
        )
    best: tuple[float, Record, dict[str, Any]] | None = None
    for record in map(read_record, [run_id] if run_id else study.runs):
        task = task_named(record.identity["settings"]["task"])
        if not (task.chosen_by and study.data):
            raise InputError(f"TABLES: a study of the task {task.name} has no network for events.")
        # A run that diverged later may still have been the best before.
        for row in record.curves:
            if (loss := row[task.chosen_by]) is not None and loss < (best[0] if best else math.inf):
                best = loss, record, row
    if not (best and study.data):
        raise InputError("TABLES: no run has a finite validation loss. Lower the `learning_rate`.")
    return Choice(_run_of(best[1]), best[1], best[2], study.data)


def limit_threads(choice: Choice) -> None:
    """Call it before NumPy is imported, which reads these variables once."""
    if choice.record.n_params < MOST_PARAMETERS_OF_ONE_THREAD:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))


def _require_shards(data: Data) -> None:
    for source in data.sources:
        if store.shard(source.id).exists():
            continue
        if source.remote or not all(file.path.exists() for file in source.files):
            raise InputError(
                f"{source.files_setting}: the training data are needed, and neither their files "
                f"nor '{store.shard(source.id)}' are there. Put one of them back."
            )
        from redescent.data.preparation import make_shard

        make_shard(source, Access())


def _train_again(choice: Choice, trainer: Any) -> None:
    step, metric = choice.evaluation["step"], str(choice.run.task.chosen_by)
    seconds = choice.record.train_seconds * step / trainer.steps
    took = f" That took {seconds / 60:,.0f} minutes at first." if seconds > 90 else ""
    say(f"Its weights were not kept, so it is trained again up to that epoch.{took}")
    trainer.advance(0, step)
    if not math.isclose(
        found := trainer.evaluate(step)[metric], choice.evaluation[metric], rel_tol=1e-3
    ):
        say(
            f"Its loss is now {found:.4g}. Another processor or release rounds in another way, "
            "which training amplifies."
        )


def predictor_of(choice: Choice, classes: Sequence[str]) -> tuple[Any, list[str]]:
    """The task's predictor, and the names of the classes. A regression has none."""
    run, step = choice.run, choice.evaluation["step"]
    from redescent.machine import frameworks, gpus
    from redescent.training import checkpoint
    from redescent.training.job import make_trainer

    _require_shards(choice.data)
    kept = checkpoint.kept_weights(run.id, step, int(choice.record.curves[-1]["step"] or 0))
    was_on_gpu = kept is None and choice.record.provenance["device"] != "cpu"
    on_gpu = was_on_gpu and gpus.present() and frameworks.runs_on_this_card(run.task.environment)
    trainer: Any = make_trainer(run, "cuda" if on_gpu else "cpu")
    if kept is None:
        _train_again(choice, trainer)
        # Another user's results may be read-only.
        with suppress(PermissionError):
            checkpoint.save_best_weights(run.id, trainer, step)
    else:
        trainer.load_weights(kept)
    predictor = pkgutil.resolve_name(str(run.task.predictor))(trainer, choice.data.selection)
    return predictor, [*(classes or trainer.labels)]
