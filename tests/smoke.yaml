# The whole workflow at a size that takes a minute or two. Its results are not converged.
studies: [paper, converged, sensitivity, ablation, noise, sensors, calibrate, scoreboard, fields, sweep]
sources:
  rijke-coarse: {dt: 0.1, transient: 100}
  rijke: {transient: 100, steps: [0.01]}
  rijke-delay: {transient: 100}
echo_state:
  neurons: 100
  search: {folds: 3, grid: 2, bayesian_steps: 1, tikhonov: [1.0e-6]}
networks:
  default: {neurons: 60, rounds: 4, pool: 100, steps: 200}
attempts: 2
paper: {members: 2, train: 30, test: 30, target_parts: 1}
converged: {members: 2, train: 30, test: 30, target_parts: 1, steps_test: 30, angles_test: 30}
sensitivity:
  members: 1
  pool: 2
  test: 30
  readings: {default: {members: 2, pool: 6}, all-five: {members: 1, pool: 2}}
ablation: {networks: [default], seeds: 2}
noise:
  members: 2
  test: 30
  levels: [0.0006]
  lengths: [30]
  others: {sources: [lorenz63], train: 100, test: 100}
sensors:
  chaotic: [henon]
  records: 1
  cases: {henon: {samples: 1500}}
  signals: [periodic]
  signal_records: 2
  signal_samples: 2000
  nolds_samples: 500
scoreboard: {subjects: [flows/Lorenz, toker/arma], jobs: 1}
sweep: {values: [0.1, 1], tolerance: 0.2, record: {samples: 2000, at: [0.3]}}
fields:
  cases: [development/ks22]
  snapshots: 2000
  records: 1
  reference_scale: 0.03
