rule summarize_paper:
    """The paper's ESN against the paper's fixed-step reference."""
    input:
        **get_ensemble_inputs("esn", "paper", network="echo_state"),
        **get_baseline_inputs("paper"),
        tuning=get_member_paths(f"{ESN_DIR}/tuning.csv", "paper"),
        code=find_sources("summarize_paper"),
    output:
        "results/paper/summary.json",
    log:
        "results/paper/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        system=get_system_name("paper"),
    script:
        "../scripts/summarize_paper.py"


rule summarize_converged:
    """Both networks against the reference, and the reference against other schemes."""
    input:
        unpack(get_converged_inputs),
        **get_baseline_inputs("converged"),
        code=find_sources("summarize_converged"),
    output:
        "results/converged/summary.json",
    log:
        "results/converged/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        system=get_system_name("converged"),
        steps=FIXED_STEPS,
    script:
        "../scripts/summarize_converged.py"


rule summarize_ablation:
    """The errors of each network variant, and the rejection rate of the default network."""
    input:
        unpack(get_ablation_inputs),
        reference=get_reference_paths("converged"),
        code=find_sources("summarize_ablation"),
    output:
        "results/ablation/summary.json",
    log:
        "results/ablation/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        system=get_system_name("converged"),
        networks=settings["ablation"]["networks"],
    script:
        "../scripts/summarize_ablation.py"


rule summarize_noise:
    """The errors for each noise level, training length and system."""
    input:
        unpack(get_noise_inputs),
        code=find_sources("summarize_noise"),
    output:
        "results/noise/summary.json",
    log:
        "results/noise/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        cases=get_noise_cases(),
    script:
        "../scripts/summarize_noise.py"
