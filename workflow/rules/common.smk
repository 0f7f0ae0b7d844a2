# Settings, result paths, and the input functions that several studies share.
import shlex
import sys

from workflow.scripts.studies.dependencies import find_model_sources, find_sources
from workflow.scripts.studies.locking import acquire_lock
from workflow.scripts.studies.settings import ReadOptions, validate_config

settings = validate_config(config)
CONDA_ENV = "../../envs/environment.yaml"
# Snakemake passes the interpreter's path to the shell unquoted, and has no setting for it.
if shlex.quote(sys.executable) != sys.executable:
    sys.executable = shlex.quote(os.path.relpath(sys.executable))

# A path holds every value that distinguishes its job, so studies share identical jobs.
# Lengths are in Lyapunov times. A reference is a run of the equations: the paper's "target".
SOURCE_DIR = "results/sources/{source}"
REFERENCE_RUN = f"{SOURCE_DIR}/reference/{{scheme}}/test{{test_length}}/run{{run}}"
MEMBER_DIR = f"{SOURCE_DIR}/train{{train_length}}/member{{member}}"
RECORDING_DIR = f"{MEMBER_DIR}/noise{{noise_level}}"
NETWORK_DIR = f"{RECORDING_DIR}/{{network}}/test{{test_length}}"
ESN_DIR = f"{RECORDING_DIR}/echo_state"
POOL_STEM = "results/sensitivity/{source}/{variant}/member{member}"
BATCH_DIR = "results/scoring/{suite}/{batch}"
POINT_DIR = "results/sweep/{source}/{parameter}/{value}"

# The settings of a source that determine its trajectory, and those of a computation of exponents.
SYSTEM_KEYS = "system", "parameters", "step", "transient"
SPECTRUM_KEYS = "lyapunov_time", "exponents", "window"
# Sources that are files. They have no equations, and hence no reference runs.
RECORDED_SOURCES = [name for name, source in settings["sources"].items() if "path" in source]
REPLICATED_SEED_COUNT = 3
READING_KEYS = "path", *ReadOptions.model_fields


wildcard_constraints:
    source=r"[\w-]+",
    study=r"\w+",
    network=r"\w+",
    member=r"\d+",
    train_length=r"[^/]+",
    noise_level=r"[^/]+",
    test_length=r"[^/]+",


onstart:
    acquire_lock(".snakemake/run.lock")


def get_source_settings(source, keys):
    """Return only `keys`, so that a change to another setting does not rerun the job."""
    return {key: settings["sources"][source][key] for key in keys}


def select_source_settings(*keys):
    """Return the params function that selects `keys` of the job's source."""
    return lambda wildcards: get_source_settings(wildcards.source, keys)


def get_model_files(wildcards):
    """Return a user's model file and its sibling imports, so that an edit reruns the job."""
    path = settings["sources"][wildcards["source"]].get("system", "").rpartition(":")[0]
    return find_model_sources(path) if path else []


def get_system_name(study):
    return settings["sources"][settings[study]["source"]].get("system", "")


def require_equations(target, study):
    """Raise if `target` is requested while the source of `study` has no reference runs."""
    if (source := settings[study]["source"]) in RECORDED_SOURCES:
        raise SystemExit(
            f"The target `{target}` compares networks with equations, but {study}.source={source} "
            "is a recording. Only `paper` and `converged` accept one."
        )


def get_member_paths(pattern, study, **overrides):
    """Expand `pattern` for each ensemble member. `overrides` are settings or further wildcards."""
    values = settings[study] | overrides
    return expand(
        pattern,
        member=range(values["members"]),
        train_length=values["train"],
        test_length=values["test"],
        noise_level=values["noise"],
        **values,
    )


def get_ensemble_inputs(name, study, **overrides):
    """Return the named inputs that `studies.comparison.summarize_ensemble` reads."""
    return {
        name: get_member_paths(f"{NETWORK_DIR}/run.npz", study, **overrides),
        f"{name}_attempts": get_member_paths(f"{NETWORK_DIR}/attempts.json", study, **overrides),
    }


def get_reference_paths(study, scheme="default", **overrides):
    """`scheme` is "default" for the source's own integrator, or "step" and a fixed step size."""
    values = settings[study] | overrides
    return expand(
        f"{REFERENCE_RUN}.npz",
        source=values["source"],
        scheme=scheme,
        test_length=values["test"],
        run=range(values["target_parts"]),
    )


def get_baseline_inputs(study):
    """Return the named inputs that `studies.comparison.load_baseline` reads."""
    if settings[study]["source"] in RECORDED_SOURCES:
        return {"reference": [], "data": get_member_paths(f"{MEMBER_DIR}/trajectory.npz", study)}
    return {"reference": get_reference_paths(study)}


def get_seed_count(wildcards):
    """Without a reference, only the replicates of `train_esn` expose a wrong exponent."""
    return REPLICATED_SEED_COUNT if wildcards.source in RECORDED_SOURCES else 1


def get_tuning_path(wildcards):
    """The paper tunes each member. The other studies reuse the hyperparameters of member 0."""
    member = wildcards.member if wildcards.source == settings["paper"]["source"] else 0
    return f"{ESN_DIR}/tuning.csv".format_map({**wildcards, "member": member})


def get_results(study, *figures):
    """Return the files that a target produces."""
    images = [f"{figure}.{suffix}" for figure in figures for suffix in ("pdf", "png")]
    return [f"results/{study}/{name}" for name in ("summary.json", "table.md", *images)]


def get_figure_sources(wildcards):
    return find_sources("draw_figure", f"studies.figures.{wildcards.figure}")


def get_table_sources(wildcards):
    return find_sources("write_table", f"studies.tables.{wildcards.study}")
