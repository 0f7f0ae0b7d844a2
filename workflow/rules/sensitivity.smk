rule train_esn_pool:
    """ESNs of one variant of the paper's settings, tuned and trained on one recording."""
    input:
        model=get_model_files,
        code=find_sources("train_esn_pool"),
    output:
        f"{POOL_STEM}.json",
    log:
        f"{POOL_STEM}.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
        train_length=settings["paper"]["train"],
        noise_level=settings["paper"]["noise"],
        test_length=settings["sensitivity"]["test"],
        variant=get_variant_spec,
        network=get_variant_network,
        source=select_source_settings(*SYSTEM_KEYS, *SPECTRUM_KEYS),
    script:
        "../scripts/train_esn_pool.py"


rule summarize_sensitivity:
    """Random ensembles from each pool, against the paper's reference."""
    input:
        unpack(get_pool_inputs),
        reference=get_reference_paths("paper"),
        code=find_sources("summarize_sensitivity"),
    output:
        "results/sensitivity/summary.json",
    log:
        "results/sensitivity/logs/summary.log",
    conda:
        CONDA_ENV
    resources:
        mem_mb=500,
    params:
        seed=settings["seed"],
        variants=list(VARIANTS),
    script:
        "../scripts/summarize_sensitivity.py"
