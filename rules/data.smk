rule data:
    """Read the data sets into shards, and check that they suffice."""
    input:
        plan.targets("data"),


rule peek:
    input:
        spec=plan.peek.path,
    output:
        marker=touch(plan.peek.marker),
    log:
        store.LOGS / "peek.log",
    retries: 0
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    shell:
        "{PYTHON:q} -m redescent.job peek {input.spec:q} 2>&1 | tee {log:q}"


# Downloads happen here and in `peek`, on the submitting machine: compute nodes are often offline.
# The shard is not declared as an output: Snakemake deletes those, and it may have cost a day.
rule shard:
    input:
        spec=lambda wildcards: plan.shards[wildcards.shard].path,
        peeked=plan.peek.marker,
    output:
        marker=touch(store.marker("shard", "{shard}")),
    log:
        store.LOGS / "shard" / "{shard}.log",
    retries: 0
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=lambda wildcards: plan.shards[wildcards.shard].minutes,
    shell:
        "{PYTHON:q} -m redescent.job shard {input.spec:q} 2>&1 | tee {log:q}"


rule check:
    input:
        spec=plan.check.path,
        shards=plan.shard_markers,
    output:
        marker=touch(plan.check.marker),
    log:
        store.LOGS / "check.log",
    retries: 0
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    shell:
        "{PYTHON:q} -m redescent.job check {input.spec:q} 2>&1 | tee {log:q}"
