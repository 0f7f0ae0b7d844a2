rule draw_figure:
    """One figure of a study."""
    input:
        summary="results/{study}/summary.json",
        code=get_figure_sources,
    output:
        "results/{study}/{figure}.pdf",
        report(
            "results/{study}/{figure}.png",
            caption="../report/figure.rst",
            category="{study}",
            labels={"figure": "{figure}"},
        ),
    log:
        "results/{study}/logs/{figure}.log",
    wildcard_constraints:
        figure=r"\w+",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    script:
        "../scripts/draw_figure.py"


rule write_table:
    """A study's results as Markdown."""
    input:
        summary="results/{study}/summary.json",
        code=get_table_sources,
    output:
        report("results/{study}/table.md", category="{study}", labels={"figure": "table"}),
    log:
        "results/{study}/logs/table.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    script:
        "../scripts/write_table.py"
