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
        png=report(
            SUITE / "figures" / "{figure}.png",
            caption="caption.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        spec=SUITE / "figures" / ".specs" / "{figure}.json",
    log:
        store.LOGS / "figure" / "{suite}" / "{figure}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        caption=lambda wildcards: caption(wildcards.figure),
    shell:
        "{PYTHON:q} -m redescent.job figure {input.spec:q} 2>&1 | tee {log:q}"


# This rule has no output, so it runs whenever it is asked for.
rule reference_figures:
    """Draw the committed reference results again, with no data and no training."""
    log:
        store.LOGS / "reference_figures.log",
    localrule: True
    threads: 1
    params:
        tables=str(bundle.REFERENCE),
    shell:
        "{PYTHON:q} -m redescent.job reference {params.tables:q} 2>&1 | tee {log:q}"
