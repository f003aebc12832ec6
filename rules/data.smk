rule data:
    """Read the data sets into shards, and check that they suffice."""
    input:
        plan.targets("data"),


rule shard:
    output:
        shard=store.shard("{id}"),
    log:
        store.LOGS / "shard" / "{id}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=lambda wildcards: plan.shards[wildcards.id].minutes,
    params:
        # Snakemake does not track a function of `input`, so moving a file reads nothing again.
        spec=lambda wildcards, input: plan.shards[wildcards.id].path,
    shell:
        "{PYTHON:q} -m redescent.job shard {params.spec:q} 2>&1 | tee {log:q}"


rule check:
    input:
        shards=lambda wildcards: plan.checks[wildcards.id].shards,
    output:
        marker=touch(store.MARKERS / "{id}.checked"),
    log:
        store.LOGS / "check" / "{id}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        spec=lambda wildcards: plan.checks[wildcards.id].path,
    shell:
        "{PYTHON:q} -m redescent.job check {params.spec:q} 2>&1 | tee {log:q}"
