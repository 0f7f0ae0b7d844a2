# Every setting of the workflow. All are validated before any job starts; see docs/configuration.md.
# To override a few, put only those in a file and pass it with --configfile.
seed: 2023
studies: [paper, converged] # the default targets

# Systems to simulate, or recordings: {path: data.npy, dt: ..., lyapunov_time: ...}.
# Lengths elsewhere are multiples of the source's lyapunov_time.
sources:
  rijke-coarse:
    system: rijke
    step: 0.01 # the fixed RK4 step that reproduces the paper's reference spectrum
    dt: 0.05 # the paper's network fails at 0.02 and below
    lyapunov_time: 7.6923 # 1 / 0.13
    exponents: 14
    window: 1.0 # of the finite-time exponents, for both the equations and the networks
    transient: 500
  rijke:
    system: rijke
    dt: 0.1
    lyapunov_time: 9.8039 # 1 / 0.102
    exponents: 14
    window: 1.0
    transient: 500
    check: rijke-delay # the same system in another formulation
    steps: [0.01, 0.005, 0.002, 0.001, 0.0005] # fixed RK4 steps to compare with
  rijke-delay: {system: rijke-delay, dt: 0.5, lyapunov_time: 9.8039, window: 1.0, transient: 500}
  lorenz63: {system: lorenz63, dt: 0.05, lyapunov_time: 1.1, exponents: 3, window: 0.5, transient: 50}
  rossler: {system: rossler, dt: 0.25, lyapunov_time: 14, exponents: 3, window: 5, transient: 500}
  lorenz96: {system: lorenz96, dt: 0.025, lyapunov_time: 0.85, exponents: 10, window: 0.5, transient: 50}
  henon: {system: henon, dt: 1, lyapunov_time: 2.4}
  mackey-glass-17: {system: mackey-glass, dt: 4, lyapunov_time: 195, exponents: 7}
  mackey-glass-30: {system: mackey-glass, parameters: {delay: 30}, dt: 4, lyapunov_time: 140, exponents: 7}

# The paper's echo state network. Times are in Lyapunov times.
echo_state:
  neurons: 400
  connectivity: 3
  exact_connectivity: true # per neuron; false makes it the mean
  washout: 2
  search:
    horizon: 3
    folds: 20
    input_scaling: [0.1, 5]
    spectral_radius: [0.1, 1]
    tikhonov: [1.0e-6, 1.0e-8, 1.0e-10, 1.0e-12]
    grid: 6
    linear_spectral_radius: false # the paper searches on a logarithmic scale
    bayesian_steps: 5

# The default network, and the variants that `ablation` compares: overrides of NetworkConfig.
networks:
  default: {}
  random: {rounds: 1, pool: 0, steps: 0, denoise: false}
  greedy: {steps: 0, denoise: false}
  refined: {denoise: false}
  adam: {soap: false, steps: 17000} # the same training time as the default

# The maximum number of seeds per ensemble member, until one passes closed-loop validation.
attempts: 10

paper:
  source: rijke-coarse
  members: 5
  noise: 0.0006
  train: 200
  test: 4000
  target_parts: 4 # independent runs of the equations, each of length `test`

# The paper's study under variants (`readings`) of the settings that it does not specify.
sensitivity:
  members: 3 # recordings, as in `paper`
  pool: 12 # networks per variant, divided among the recordings
  test: 500
  readings:
    default: {members: 5, pool: 40} # the selection rules are compared on the first variant
    step-0.03: {dt: 0.03}
    step-0.1: {dt: 0.1}
    scaling-10: {input_scaling: [0.1, 10]} # the optimum lies on the bound of the paper's range
    # Five differences from the first author's public code for other systems
    one-fold: {folds: 1}
    linear-radius: {linear_spectral_radius: true}
    mean-degree: {exact_connectivity: false}
    input-noise: {noisy_targets: false}
    own-tuning: {shared_tuning: false}
    all-five:
      members: 5
      pool: 20
      folds: 1
      linear_spectral_radius: true
      exact_connectivity: false
      noisy_targets: false
      shared_tuning: false

converged:
  source: rijke
  members: 5
  noise: 0.0006
  train: 200
  test: 4000
  target_parts: 3
  steps_test: 1500 # at each of the source's fixed steps
  angles_test: 1500 # for the covariant vectors

# The contribution of each component of the default network, on the data of `converged`.
ablation:
  networks: [echo_state, random, greedy, refined, default, adam]
  seeds: 20 # default networks whose rejections are counted

# Both networks against the reference spectrum of `converged`, and the default one on other systems.
noise:
  members: 4
  test: 1500
  levels: [0.0006, 0.01, 0.05, 0.1]
  lengths: [25, 50, 100, 200, 400]
  others: {sources: [lorenz63, rossler, lorenz96], noise: 0.01, train: 500, test: 5000}

# `infer` on simulated recordings. The reference runs are as long as those of `converged`.
sensors:
  chaotic: [lorenz63, rossler, henon, mackey-glass-17, mackey-glass-30, rijke-4-mics, rijke-1-mic]
  records: 10 # per case, each at least 300 Lyapunov times long
  noise: 0.01
  cases:
    lorenz63: {source: lorenz63, dt: 0.03, samples: 12000}
    rossler: {source: rossler, dt: 0.3, samples: 15000}
    henon: {source: henon, dt: 1, samples: 10000}
    mackey-glass-17: {source: mackey-glass-17, dt: 4, samples: 15000}
    mackey-glass-30: {source: mackey-glass-30, dt: 3, samples: 15000}
    rijke-4-mics: &microphones
      source: rijke
      dt: 0.15
      samples: 20000
      sensor: microphone
      at: [0.15, 0.3, 0.55, 0.72]
      unseen: [9, 10] # the exponents of mode 5, which the flame does not excite
    rijke-1-mic: {<<: *microphones, at: [0.13]}
  signals: [white, coloured, resonant, distorted, below-hopf, periodic, quasi-periodic, above-hopf]
  signal_records: 25
  signal_samples: 10000
  nolds_samples: 4000 # the memory of nolds is quadratic in this

# `infer` on independently chosen systems. `calibrate` uses their calibration split.
scoreboard:
  subjects: ["*"] # patterns such as flows/Sprott* or toker/*
  jobs: 6 # per split

# `infer` on snapshots of high-dimensional systems.
fields:
  cases: ["*"] # patterns such as development/ks22* or held-out/*
  snapshots: 20000
  records: 5 # per development case
  held_out_records: 3
  reference_scale: 1 # multiplies the length of the reference runs

sweep:
  source: rijke
  parameter: beta
  values: [0.1, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.25, 5.5, 5.75, 6, 6.25, 6.5, 6.75, 7, 7.5, 8]
  tolerance: 0.03 # of the exponents from the equations
  noise: 0.05 # standard deviation, in the signal's units
  record: {dt: 0.15, samples: 20000, sensor: microphone, at: [0.15, 0.3, 0.55, 0.72]}

# Your own files: a path or a pattern, or {path: ..., by: runs.csv} with any option of `infer`.
recordings: []
