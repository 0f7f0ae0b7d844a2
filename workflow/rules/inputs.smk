# Input and params functions of the individual studies.
from fnmatch import fnmatch
from math import ceil

from workflow.scripts.studies.fields.cases import CASES, TUBE
from workflow.scripts.studies.fields.reference import REFERENCE_SIZES
from workflow.scripts.studies.recordings import index_recordings
from workflow.scripts.studies.scoreboard_cases import SUBJECT_SPLITS

# converged and ablation

CONVERGED = settings["converged"]
CONVERGED_SOURCE = settings["sources"][CONVERGED["source"]]
HAS_ANGLES = CONVERGED_SOURCE["exponents"] > 1  # an angle requires two covariant vectors
FIXED_STEPS = CONVERGED_SOURCE.get("steps", [])


def get_optional_figures():
    conditions = {"angles": HAS_ANGLES, "step_convergence": FIXED_STEPS}
    return [figure for figure, condition in conditions.items() if condition]


def get_converged_ensemble_inputs(name, network):
    # The variance between the paper's ESNs dominates their error, so shorter runs suffice.
    test_length = CONVERGED["test"] / 4 if network == "echo_state" else CONVERGED["test"]
    return get_ensemble_inputs(name, "converged", network=network, test=test_length)


def get_converged_inputs(wildcards):
    inputs = {"check": [], "reference_angles": [], "esn_angles": []}
    inputs |= get_converged_ensemble_inputs("esn", "default")
    inputs |= get_converged_ensemble_inputs("paper_esn", "echo_state")
    for step in FIXED_STEPS:
        inputs[f"step{step}"] = get_reference_paths(
            "converged", f"step{step}", test=CONVERGED["steps_test"], target_parts=1
        )
    if CONVERGED_SOURCE.get("check"):
        inputs["check"] = get_reference_paths("converged", source=CONVERGED_SOURCE["check"])
    if HAS_ANGLES and CONVERGED["source"] not in RECORDED_SOURCES:
        inputs["reference_angles"] = expand(f"{SOURCE_DIR}/reference/angles.npz", **CONVERGED)
    if HAS_ANGLES:
        inputs["esn_angles"] = get_member_paths(
            f"{NETWORK_DIR}/angles.npz", "converged", network="default"
        )
    return inputs


def get_ablation_inputs(wildcards):
    require_equations("ablation", "converged")
    inputs = {}
    for network in settings["ablation"]["networks"]:
        inputs |= get_converged_ensemble_inputs(network, network)
    inputs["seeds"] = get_member_paths(
        f"{NETWORK_DIR}/attempts.json",
        "converged",
        network="default",
        members=settings["ablation"]["seeds"],
    )
    return inputs


# noise


def get_noise_cases():
    """Return each case's overrides of the `converged` settings, by name."""
    noise, cases = settings["noise"], {}
    for network in ("default", "echo_state"):
        common = {"network": network, "members": noise["members"], "test": noise["test"]}
        for level in noise["levels"]:
            cases[f"{network}_noise{level}"] = common | {"noise": level}
        for length in noise["lengths"]:
            cases[f"{network}_train{length}"] = common | {"train": length}
    for source in noise["others"]["sources"]:
        common = {"network": "default", "members": noise["members"], "source": source}
        overrides = {key: noise["others"][key] for key in ("noise", "train", "test")}
        cases[f"default_{source}"] = common | overrides
    return cases


def get_noise_inputs(wildcards):
    require_equations("noise", "converged")
    inputs = {}
    for name, overrides in get_noise_cases().items():
        inputs |= get_ensemble_inputs(name, "converged", **overrides)
        # Cases on the source of `converged` share its longer reference runs.
        reference_overrides = overrides if "source" in overrides else {}
        inputs[f"{name}_reference"] = get_reference_paths("converged", **reference_overrides)
    return inputs


# sensitivity

VARIANTS = settings["sensitivity"]["readings"]


def apply_variant(section, name):
    """Return the settings `section`, with those keys replaced that the variant `name` sets."""
    variant = VARIANTS[name]
    return section | {key: variant[key] for key in section if variant.get(key) is not None}


def get_pool_inputs(wildcards):
    require_equations("sensitivity", "paper")
    inputs = {}
    for name in VARIANTS:
        member_count = apply_variant(settings["sensitivity"], name)["members"]
        inputs[f"pool_{name}"] = get_member_paths(
            f"{POOL_STEM}.json", "paper", variant=name, members=member_count
        )
    return inputs


def get_variant_network(wildcards):
    search = apply_variant(settings["echo_state"]["search"], wildcards.variant)
    return apply_variant(settings["echo_state"], wildcards.variant) | {"search": search}


def get_variant_spec(wildcards):
    variant = VARIANTS[wildcards.variant]
    sizes = apply_variant(settings["sensitivity"], wildcards.variant)
    return {
        "dt": variant["dt"] or settings["sources"][wildcards.source]["dt"],
        "noisy_targets": variant["noisy_targets"],
        "shared_tuning": variant["shared_tuning"],
        "network_count": ceil(sizes["pool"] / sizes["members"]),
        # The table of selection rules shows only the first variant.
        "has_selection_run": wildcards.variant == next(iter(VARIANTS)),
    }


# sensors, scoreboard and calibrate

SENSORS = settings["sensors"]
SCOREBOARD = settings["scoreboard"]


def get_batch_paths(suites, file_name):
    """A batch of the "sensors" suite is a case or a signal class. The others are numbered."""
    paths = []
    for suite in suites:
        is_named = suite == "sensors"
        batches = SENSORS["chaotic"] + SENSORS["signals"] if is_named else range(SCOREBOARD["jobs"])
        paths += expand(f"{BATCH_DIR}/{file_name}", suite=suite, batch=batches)
    return paths


def get_sensor_case(wildcards):
    return SENSORS["cases"].get(wildcards.batch) if wildcards.suite == "sensors" else None


def get_batch_inputs(wildcards):
    if not (case := get_sensor_case(wildcards)):
        return {}
    reference = get_reference_paths("converged", source=case["source"])
    return {"reference": reference, "model": get_model_files(case)}


def get_batch_spec(wildcards):
    if case := get_sensor_case(wildcards):
        return {
            "acquisition": case,
            "source": get_source_settings(case["source"], SYSTEM_KEYS),
            "case_count": SENSORS["records"],
            "noise_level": SENSORS["noise"],
        }
    if wildcards.suite == "sensors":
        return {"case_count": SENSORS["signal_records"], "sample_count": SENSORS["signal_samples"]}
    subjects = [
        subject
        for subject, split in SUBJECT_SPLITS.items()
        if split == wildcards.suite
        and any(fnmatch(subject, pattern) for pattern in SCOREBOARD["subjects"])
    ]
    # Round-robin assignment balances the run times of the batches.
    return {"subjects": subjects[int(wildcards.batch) :: SCOREBOARD["jobs"]]}


def get_statistics_sources(wildcards):
    """The statistics do not depend on the calibration, so refitting it must not rerun them."""
    sources = find_sources("compute_statistics")
    return [path for path in sources if not path.endswith("calibration.json")]


def get_score_inputs(wildcards):
    suites, spectra = ["sensors"], []
    if wildcards.study == "scoreboard":
        suites = ["calibration", "test", "sensors"]
        spectra = get_batch_paths(["equations"], "spectra.json")
    return {
        "truth": get_batch_paths(suites, "truth.json"),
        "evidence": get_batch_paths(suites, "evidence.json"),
        "peers": get_batch_paths(suites, "peers.json"),
        "spectra": spectra,
    }


# sweep

SWEEP = settings["sweep"]


def get_point_paths(file_name):
    return expand(
        f"{POINT_DIR}/{file_name}",
        source=SWEEP["source"],
        parameter=SWEEP["parameter"],
        value=SWEEP["values"],
    )


def select_point_settings(*keys):
    """Like `select_source_settings`, with the swept parameter set to the job's value."""

    def get_point_settings(wildcards):
        source = get_source_settings(wildcards.source, keys)
        parameters = source["parameters"] | {wildcards.parameter: float(wildcards.value)}
        return source | {"parameters": parameters}

    return get_point_settings


# recordings

RECORDINGS = index_recordings(settings["recordings"])


# fields

FIELDS = settings["fields"]
FIELD_SYSTEM_DIR = "results/fields/systems/{system}"
FIELD_CASES = [name for name in CASES if any(fnmatch(name, glob) for glob in FIELDS["cases"])]
FIELD_SYSTEMS = {CASES[name].system for name in FIELD_CASES}
REFERENCE_SYSTEMS = [system for system in REFERENCE_SIZES if system in FIELD_SYSTEMS]


def get_field_states_path(wildcards):
    is_held_out = wildcards.case.startswith("held-out/")
    record_count = FIELDS["held_out_records" if is_held_out else "records"]
    system_directory = FIELD_SYSTEM_DIR.format(system=CASES[wildcards.case].system)
    return f"{system_directory}/records{record_count}.npz"


def get_field_source(wildcards):
    return get_source_settings(TUBE, (*SYSTEM_KEYS, "dt")) if wildcards.system == TUBE else None
