rule tables:
    """Gather each study's runs into runs.csv and curves.csv."""
    input:
        plan.targets("tables"),


rule table:
    input:
        spec=lambda wildcards: plan.tables[wildcards.study].path,
        trained=lambda wildcards: plan.tables[wildcards.study].marker,
    output:
        runs=SUITE / "tables" / "{study}" / "runs.csv",
        curves=SUITE / "tables" / "{study}" / "curves.csv",
        spec=SUITE / "tables" / "{study}" / "study.json",
    log:
        store.LOGS / "table" / "{suite}" / "{study}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=lambda wildcards: plan.tables[wildcards.study].mem_mb,
        runtime=10,
    shell:
        "{PYTHON:q} -m redescent.job table {input.spec:q} 2>&1 | tee {log:q}"


rule index:
    input:
        spec=plan.index.path,
    output:
        index=SUITE / "suite.json",
    log:
        store.LOGS / "index" / "{suite}.log",
    localrule: True
    shell:
        "cp {input.spec:q} {output.index:q} 2>{log:q}"
