rule figures:
    """Draw the documents' figures, and one for each study."""
    input:
        plan.targets("figures"),


rule figure:
    input:
        spec=lambda wildcards: plan.figures[wildcards.figure].path,
        tables=lambda wildcards: plan.tables_of(wildcards.figure),
    output:
        pdf=SUITE / "figures" / "{figure}.pdf",
        png=SUITE / "figures" / "{figure}.png",
        spec=SUITE / "figures" / ".specs" / "{figure}.json",
    log:
        store.LOGS / "figure" / "{suite}" / "{figure}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    shell:
        "{PYTHON:q} -m redescent.job figure {input.spec:q} 2>&1 | tee {log:q}"
