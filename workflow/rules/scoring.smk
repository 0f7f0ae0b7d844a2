# The targets `sensors`, `calibrate` and `scoreboard` run these rules on different suites of cases.
rule generate_test_cases:
    """A batch of time series, with their ground truth."""
    input:
        unpack(get_batch_inputs),
        code=find_sources("generate_test_cases"),
    output:
        records=f"{BATCH_DIR}/records.npz",
        truth=f"{BATCH_DIR}/truth.json",
    log:
        f"{BATCH_DIR}/records.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
        spec=get_batch_spec,
    script:
        "../scripts/generate_test_cases.py"


rule compute_statistics:
    """The stages of `infer` that do not depend on the calibration."""
    input:
        records=f"{BATCH_DIR}/records.npz",
        code=get_statistics_sources,
    output:
        f"{BATCH_DIR}/evidence.json",
    log:
        f"{BATCH_DIR}/evidence.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
    script:
        "../scripts/compute_statistics.py"


rule run_baselines:
    """nolds and the 0-1 test on the same time series."""
    input:
        records=f"{BATCH_DIR}/records.npz",
        truth=f"{BATCH_DIR}/truth.json",
        code=find_sources("run_baselines"),
    output:
        f"{BATCH_DIR}/peers.json",
    log:
        f"{BATCH_DIR}/peers.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
        nolds_sample_count=SENSORS["nolds_samples"],
    script:
        "../scripts/run_baselines.py"


rule compute_flow_spectra:
    """The spectra of the dysts flows from their equations, with run times."""
    input:
        code=find_sources("compute_flow_spectra"),
    output:
        "results/scoring/equations/{batch}/spectra.json",
    log:
        "results/scoring/equations/{batch}/spectra.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
        patterns=SCOREBOARD["subjects"],
        batch_count=SCOREBOARD["jobs"],
    script:
        "../scripts/compute_flow_spectra.py"


rule fit_calibration:
    """The verdict thresholds and interval factors, from the calibration split alone."""
    input:
        truth=get_batch_paths(["calibration"], "truth.json"),
        evidence=get_batch_paths(["calibration"], "evidence.json"),
        code=find_sources("fit_calibration"),
    output:
        "results/calibrate/summary.json",
    log:
        "results/calibrate/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    script:
        "../scripts/fit_calibration.py"


rule score_test_cases:
    """The verdict and errors of each case, under the calibration that the package ships."""
    input:
        unpack(get_score_inputs),
        code=find_sources("score_test_cases"),
    output:
        "results/{study}/summary.json",
    log:
        "results/{study}/logs/summary.log",
    wildcard_constraints:
        study="sensors|scoreboard",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    script:
        "../scripts/score_test_cases.py"
