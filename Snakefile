# Run a target with `snakemake --cores 2 TARGET`. Each writes summary.json, table.md and its figures
# to results/TARGET/. The settings are in config.yaml.


configfile: "config.yaml"


report: "workflow/report/workflow.rst"


# Settings, paths and input functions
include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
# Network studies: simulate, add noise, tune, train, compute exponents, compare
include: "workflow/rules/simulation.smk"
include: "workflow/rules/networks.smk"
include: "workflow/rules/comparisons.smk"
include: "workflow/rules/sensitivity.smk"
# Studies of `infer`
include: "workflow/rules/scoring.smk"
include: "workflow/rules/fields.smk"
include: "workflow/rules/sweep.smk"
include: "workflow/rules/recordings.smk"
# From a summary to its table and figures
include: "workflow/rules/presentation.smk"


rule paper:
    """Reproduction of Margazoglou and Magri: an ESN's Lyapunov spectrum for the Rijke tube."""
    input:
        get_results("paper", "state_pdfs", "spectrum", "finite_time", "landscape", "convergence"),


rule sensitivity:
    """How often the paper's accuracy is reached, under settings that it does not specify."""
    input:
        get_results("sensitivity", "scatter"),


rule converged:
    """The paper's ESN and the default network, against an adaptive-step reference spectrum."""
    input:
        get_results("converged", "state_pdfs", "spectrum", "finite_time", *get_optional_figures()),


rule ablation:
    """The contribution of each component of the default network."""
    input:
        get_results("ablation"),


rule noise:
    """The networks' errors against noise level and training length, and on other systems."""
    input:
        get_results("noise", "noise_errors"),


rule sensors:
    """Scores of `infer` on the systems and signals that it was developed on."""
    input:
        get_results("sensors", "sensor_scores"),


rule scoreboard:
    """Scores of `infer`, nolds and the 0-1 test on independently chosen systems."""
    input:
        get_results("scoreboard", "flow_scores"),


rule fields:
    """Scores of `infer` on snapshots of high-dimensional systems."""
    input:
        get_results("fields", "field_spectra"),


rule calibrate:
    """The verdict thresholds and interval factors of `infer`, fitted to the calibration split."""
    input:
        get_results("calibrate"),


rule sweep:
    """A bifurcation diagram, with exponents from the equations and from noisy recordings."""
    input:
        get_results("sweep", "bifurcation"),


rule recordings:
    """A report for each file of the `recordings` setting, and a scan over all of them."""
    input:
        get_results("recordings", "scan"),


rule all:
    """The targets of the `studies` setting."""
    default_target: True
    input:
        [getattr(rules, study).input for study in settings["studies"]],
