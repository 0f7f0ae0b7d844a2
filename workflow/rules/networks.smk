rule tune_esn:
    """The paper's hyperparameter search, by recycle validation."""
    input:
        recording=f"{RECORDING_DIR}/recording.npz",
        code=find_sources("tune_esn"),
    output:
        f"{ESN_DIR}/tuning.csv",
    log:
        f"{ESN_DIR}/tuning.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        network=settings["echo_state"],
        source=select_source_settings("lyapunov_time"),
    script:
        "../scripts/tune_esn.py"


rule train_esn:
    """The paper's ESN, from the first seed that passes closed-loop validation."""
    input:
        recording=f"{RECORDING_DIR}/recording.npz",
        tuning=get_tuning_path,
        code=find_sources("train_esn"),
    output:
        network=f"{ESN_DIR}/test{{test_length}}/network.npz",
        attempts=f"{ESN_DIR}/test{{test_length}}/attempts.json",
    log:
        f"{ESN_DIR}/test{{test_length}}/network.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        seed=settings["seed"],
        max_attempts=settings["attempts"],
        seed_count=get_seed_count,
        network=settings["echo_state"],
        source=select_source_settings("lyapunov_time"),
    script:
        "../scripts/train_esn.py"


rule train_network:
    """The default network or a variant, from the first seed that passes closed-loop validation."""
    input:
        recording=f"{RECORDING_DIR}/recording.npz",
        code=find_sources("train_network"),
    output:
        network=f"{NETWORK_DIR}/network.npz",
        attempts=f"{NETWORK_DIR}/attempts.json",
    log:
        f"{NETWORK_DIR}/network.log",
    wildcard_constraints:
        network=r"(?!echo_state)\w+",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
        max_attempts=settings["attempts"],
        network=lookup(dpath="networks/{network}", within=settings),
        source=select_source_settings("lyapunov_time"),
    script:
        "../scripts/train_network.py"


rule compute_network_exponents:
    """Lyapunov exponents and finite-time exponents of a network in closed loop."""
    input:
        network=f"{NETWORK_DIR}/network.npz",
        code=find_sources("compute_network_exponents"),
    output:
        f"{NETWORK_DIR}/run.npz",
    log:
        f"{NETWORK_DIR}/run.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        source=select_source_settings(*SPECTRUM_KEYS),
    script:
        "../scripts/compute_network_exponents.py"


rule compute_network_angles:
    """Angles between the covariant Lyapunov vectors of a network."""
    input:
        network=f"{NETWORK_DIR}/network.npz",
        code=find_sources("compute_network_angles"),
    output:
        f"{NETWORK_DIR}/angles.npz",
    log:
        f"{NETWORK_DIR}/angles.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=400,
    params:
        test_length=CONVERGED["angles_test"],
        source=select_source_settings(*SPECTRUM_KEYS),
    script:
        "../scripts/compute_network_angles.py"
