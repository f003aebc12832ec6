rule train:
    """Train every run that is not finished."""
    input:
        plan.targets("train"),


# A run's record is not declared as an output, as Snakemake deletes those before a job and on failure.
# Without the trap, the shell would die of the signal and end the job while the trainer is still saving.
rule train_network:
    input:
        lambda wildcards: planned(wildcards.job).after,
    output:
        marker=touch(store.marker("train", "{job}")),
    log:
        store.train_log("{job}").with_suffix(".errors"),
    # The longest jobs start first, so that no core stands idle at the end.
    priority: lambda wildcards: planned(wildcards.job).resources.seconds
    conda:
        (lambda wildcards: planned(wildcards.job).conda_file) if IN_CONDA else None
    threads: lambda wildcards: planned(wildcards.job).resources.threads
    resources:
        **plan.site_resources(),
        mem_mb=lambda wildcards, attempt: planned(wildcards.job).mem_mb(attempt),
        runtime=lambda wildcards, attempt: planned(wildcards.job).runtime(attempt),
        gpu=lambda wildcards: planned(wildcards.job).gpus,
    params:
        spec=str(store.spec("train", "{job}")),
        # Snakemake clears a declared log whenever the job starts again.
        whole_log=str(store.train_log("{job}")),
        title=lambda wildcards: planned(wildcards.job).title,
    message:
        "Training {params.title}\n"
        "    threads={threads}, mem_mb={resources.mem_mb}, runtime={resources.runtime}, "
        "gpu={resources.gpu}, log: {params.whole_log}"
    shell:
        "trap : TERM HUP; {TRAINING_PYTHON:q} -m redescent.job train {params.spec:q} --threads {threads} "
        "2>&1 >>{params.whole_log:q} | tee -a {params.whole_log:q} {log:q}"


# Only an unfinished study has this rule. For a finished one the planner writes the marker itself,
# so the inputs of its table stay the same once its jobs have left the plan.
for number, (study, jobs) in enumerate(plan.training.items()):

    rule:
        name:
            f"await_study_{number}"
        input:
            [job.marker for job in jobs],
        output:
            marker=touch(plan.tables[study].marker),
        localrule: True
