rule simulate_field:
    """The noise-free states of a system on its own grid, which its cases share."""
    input:
        code=find_sources("simulate_field"),
    output:
        f"{FIELD_SYSTEM_DIR}/records{{record_count}}.npz",
    log:
        f"{FIELD_SYSTEM_DIR}/records{{record_count}}.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=800,
    params:
        seed=settings["seed"],
        snapshots=FIELDS["snapshots"],
        source=get_field_source,
    script:
        "../scripts/simulate_field.py"


rule compute_field_reference:
    """The spectra of independent runs of a system's equations."""
    input:
        code=find_sources("compute_field_reference"),
    output:
        f"{FIELD_SYSTEM_DIR}/reference.json",
    log:
        f"{FIELD_SYSTEM_DIR}/reference.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        scale=FIELDS["reference_scale"],
    script:
        "../scripts/compute_field_reference.py"


rule infer_field_case:
    """`infer` on each record of a case. Interpolated and noisy snapshots are never stored."""
    input:
        states=get_field_states_path,
        code=find_sources("infer_field_case"),
    output:
        "results/fields/cases/{case}.json",
    log:
        "results/fields/cases/{case}.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=2000,
    params:
        seed=settings["seed"],
    script:
        "../scripts/infer_field_case.py"


rule summarize_fields:
    """The errors of each case against its reference spectrum."""
    input:
        results=expand("results/fields/cases/{case}.json", case=FIELD_CASES),
        references=expand(f"{FIELD_SYSTEM_DIR}/reference.json", system=REFERENCE_SYSTEMS),
        tube_reference=(
            get_reference_paths("converged", source=TUBE) if TUBE in FIELD_SYSTEMS else []
        ),
        code=find_sources("summarize_fields"),
    output:
        "results/fields/summary.json",
    log:
        "results/fields/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        cases=FIELD_CASES,
        systems=REFERENCE_SYSTEMS,
    script:
        "../scripts/summarize_fields.py"
