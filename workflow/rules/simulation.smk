ruleorder: extract_trajectory > simulate_trajectory


rule simulate_trajectory:
    """The noise-free training trajectory of one ensemble member."""
    input:
        model=get_model_files,
        code=find_sources("simulate_trajectory"),
    output:
        f"{MEMBER_DIR}/trajectory.npz",
    log:
        f"{MEMBER_DIR}/trajectory.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        source=select_source_settings(*SYSTEM_KEYS, "dt", "lyapunov_time"),
    script:
        "../scripts/simulate_trajectory.py"


rule extract_trajectory:
    """The segment of a recorded source on which one ensemble member is trained."""
    input:
        file=lookup(dpath="sources/{source}/path", within=settings),
        code=find_sources("extract_trajectory"),
    output:
        f"{MEMBER_DIR}/trajectory.npz",
    log:
        f"{MEMBER_DIR}/trajectory.log",
    wildcard_constraints:
        source="|".join(RECORDED_SOURCES) or "(?!)",
    conda:
        CONDA_ENV
    resources:
        mem_mb=1000,
    params:
        reading=select_source_settings(*READING_KEYS),
        source=select_source_settings("lyapunov_time"),
    script:
        "../scripts/extract_trajectory.py"


rule add_noise:
    """The trajectory with measurement noise."""
    input:
        trajectory=f"{MEMBER_DIR}/trajectory.npz",
        code=find_sources("add_noise"),
    output:
        f"{RECORDING_DIR}/recording.npz",
    log:
        f"{RECORDING_DIR}/recording.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
    script:
        "../scripts/add_noise.py"


rule compute_reference_exponents:
    """Lyapunov exponents and finite-time exponents from one run of the equations."""
    input:
        model=get_model_files,
        code=find_sources("compute_reference_exponents"),
    output:
        f"{REFERENCE_RUN}.npz",
    log:
        f"{REFERENCE_RUN}.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        source=select_source_settings(*SYSTEM_KEYS, *SPECTRUM_KEYS, "dt"),
    script:
        "../scripts/compute_reference_exponents.py"


rule compute_reference_angles:
    """Angles between the covariant Lyapunov vectors of the equations."""
    input:
        model=get_model_files,
        code=find_sources("compute_reference_angles"),
    output:
        f"{SOURCE_DIR}/reference/angles.npz",
    log:
        f"{SOURCE_DIR}/reference/angles.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        test_length=CONVERGED["angles_test"],
        source=select_source_settings(*SYSTEM_KEYS, *SPECTRUM_KEYS, "dt"),
    script:
        "../scripts/compute_reference_angles.py"
