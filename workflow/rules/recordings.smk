ruleorder: summarize_recordings > draw_figure


rule infer_recording:
    """The verdict, tables and report of one of the user's files."""
    input:
        file=lookup(dpath="{name}/path", within=RECORDINGS.entries),
        code=find_sources("infer_recording"),
    output:
        directory("results/recordings/files/{name}"),
    log:
        "results/recordings/logs/{name}.log",
    wildcard_constraints:
        name=r"[\w-]+",
    conda:
        CONDA_ENV
    resources:
        mem_mb=1000,
    params:
        seed=settings["seed"],
        options=lookup(dpath="{name}/options", within=RECORDINGS.entries),
    script:
        "../scripts/infer_recording.py"


rule summarize_recordings:
    """The scan over all files."""
    input:
        **{name: f"results/recordings/files/{name}" for name in RECORDINGS.entries},
        code=find_sources("summarize_recordings"),
    output:
        multiext("results/recordings/scan", ".csv", ".json", ".pdf", ".png"),
        summary="results/recordings/summary.json",
    log:
        "results/recordings/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        entries=RECORDINGS.entries,
        parameter=RECORDINGS.parameter,
        notes=RECORDINGS.notes,
    script:
        "../scripts/summarize_recordings.py"
