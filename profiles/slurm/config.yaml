# snakemake --profile profiles/slurm sweep
# Add your own slurm_partition and slurm_account to default-resources.
executor: slurm
jobs: 100
latency-wait: 30
slurm-status-command: squeue # works without the accounting database
default-resources:
  runtime: 15 # minutes
set-resources:
  compute_statistics:
    runtime: 60
# These jobs take seconds, less than the queueing overhead, so they are submitted in groups.
groups:
  simulate_trajectory: data
  add_noise: data
  simulate_sweep_recording: point
  infer_sweep_point: point
  compute_sweep_spectrum: point
  draw_figure: presentation
  write_table: presentation
group-components:
  data: 2
  point: 2
  presentation: 2
