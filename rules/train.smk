rule train:
    """Train every run that is not finished."""
    input:
        plan.targets("train"),


# A run's record is no output: Snakemake deletes outputs, before a job and after a failure.
rule train_network:
    input:
        lambda wildcards: planned(wildcards.job).after,
    output:
        marker=touch(store.marker("train", "{job}")),
    log:
        store.LOGS / "train" / "{job}.log",
    threads: lambda wildcards: planned(wildcards.job).resources.threads
    resources:
        mem_mb=lambda wildcards: planned(wildcards.job).resources.mem_mb,
        runtime=lambda wildcards: planned(wildcards.job).resources.runtime,
        gpu=lambda wildcards: planned(wildcards.job).resources.gpu,
    params:
        spec=lambda wildcards: planned(wildcards.job).path,
        title=lambda wildcards: planned(wildcards.job).title,
    message:
        "Training {params.title}\n"
        "    threads={threads}, mem_mb={resources.mem_mb}, runtime={resources.runtime}, "
        "gpu={resources.gpu}, log: {log}"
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
