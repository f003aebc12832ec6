rule tables:
    """Gather each study's runs into runs.csv and curves.csv."""
    input:
        plan.targets("tables"),


rule table:
    input:
        spec=lambda wildcards: plan.tables[wildcards.study].path,
        trained=lambda wildcards: plan.tables[wildcards.study].marker,
    output:
        runs=report(
            SUITE / "tables" / "{study}" / "runs.csv",
            category="Runs",
            labels={"study": "{study}"},
        ),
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


rule findings:
    input:
        spec=lambda _: plan.report.path,
        shown=lambda _: plan.shown_in_report(),
    output:
        page=report(SUITE / "report.html", category="Findings", labels={"file": "report"}),
        verdicts=report(SUITE / "verdicts.csv", category="Findings", labels={"file": "verdicts"}),
        claims=report(SUITE / "claims.csv", category="Findings", labels={"file": "claims"}),
        spec=SUITE / ".report.json",
    log:
        store.LOGS / "report" / "{suite}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    shell:
        "{PYTHON:q} -m redescent.job report {input.spec:q} 2>&1 | tee {log:q}"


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
