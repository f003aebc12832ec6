from pathlib import Path

import pytest

from redescent.errors import InputError
from redescent.planning.planner import make_plan
from redescent.specs.jobs import TrainSpec
from redescent.tasks.registry import TASKS


def test_a_job_reads_back_the_settings_of_its_own_task(bundled_config):
    for jobs in make_plan(bundled_config).training.values():
        job = jobs[-1]
        job.write()
        read = TrainSpec.read(job.path)
        assert type(read.settings) is TASKS[job.settings.task].settings
        assert (read.id, [run.id for run in read.runs]) == (job.id, [run.id for run in job.runs])


def test_a_task_of_a_later_release_is_explained(bundled_config):
    (job, *_) = make_plan({**bundled_config, "studies": "random_features"}).jobs
    Path("spec.json").write_text(job.text.replace('"task": "random_features"', '"task": "later"'))
    with pytest.raises(InputError, match="has no task 'later'"):
        TrainSpec.read(Path("spec.json"))
