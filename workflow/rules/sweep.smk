rule compute_sweep_spectrum:
    """Exponents from the equations at one parameter value."""
    input:
        model=get_model_files,
        code=find_sources("compute_sweep_spectrum"),
    output:
        f"{POINT_DIR}/spectrum.json",
    log:
        f"{POINT_DIR}/spectrum.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        tolerance=SWEEP["tolerance"],
        source=select_point_settings("system", "parameters", "exponents"),
    script:
        "../scripts/compute_sweep_spectrum.py"


rule simulate_sweep_recording:
    """The noisy sensor signals at one parameter value."""
    input:
        model=get_model_files,
        code=find_sources("simulate_sweep_recording"),
    output:
        f"{POINT_DIR}/recording.npz",
    log:
        f"{POINT_DIR}/recording.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        acquisition=SWEEP["record"],
        noise_std=SWEEP["noise"],
        source=select_point_settings(*SYSTEM_KEYS),
    script:
        "../scripts/simulate_sweep_recording.py"


rule infer_sweep_point:
    """The verdict and exponents from that recording."""
    input:
        recording=f"{POINT_DIR}/recording.npz",
        code=find_sources("infer_sweep_point"),
    output:
        f"{POINT_DIR}/inference.json",
    log:
        f"{POINT_DIR}/inference.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
    script:
        "../scripts/infer_sweep_point.py"


rule summarize_sweep:
    """The results at all parameter values."""
    input:
        spectra=get_point_paths("spectrum.json"),
        recordings=get_point_paths("recording.npz"),
        inferences=get_point_paths("inference.json"),
        code=find_sources("summarize_sweep"),
    output:
        "results/sweep/summary.json",
    log:
        "results/sweep/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        parameter=SWEEP["parameter"],
        parameter_values=SWEEP["values"],
    script:
        "../scripts/summarize_sweep.py"
