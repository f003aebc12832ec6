rule train:
    """Train every run that is not finished."""
    input:
        plan.targets("train"),


# A run's record is no output: Snakemake deletes outputs, before a job and after a failure.
rule train_network:
    input:
        lambda wildcards: planned(wildcards.id).inputs,
    output:
        marker=touch(store.RUNS / "{run}" / "{id}.done"),
    log:
        store.RUNS / "{run}" / "{id}.log",
    threads: lambda wildcards: planned(wildcards.id).resources.threads
    resources:
        mem_mb=lambda wildcards: planned(wildcards.id).resources.mem_mb,
        runtime=lambda wildcards: planned(wildcards.id).resources.runtime,
        gpu=lambda wildcards: planned(wildcards.id).resources.gpu,
    params:
        spec=lambda wildcards: planned(wildcards.id).path,
        title=lambda wildcards: planned(wildcards.id).title,
    message:
        "Training {params.title}"
    shell:
        "{PYTHON:q} -m redescent.job train {params.spec:q} --threads {threads} 2>&1 >>{log:q} | tee -a {log:q}"


# Only an unfinished study has this rule. The marker of a finished one is a plain file, so the
# inputs of its table stay the same once its jobs have left the plan.
for number, (study, jobs) in enumerate(plan.training.items()):

    rule:
        name:
            f"await_study_{number}"
        input:
            [job.marker for job in jobs],
        output:
            marker=touch(plan.tables[study].marker),
        localrule: True
