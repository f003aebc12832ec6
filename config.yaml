# A file given with --configfile is merged over this one. docs/configuration.md has every setting.
suite: demo
device: auto

datasets:
  simulated_jets:
    kind: jets
    files: [bundled:jets.h5]

  simulated_events4: &one_lepton
    kind: events
    tree: CollectionTree_PFlow_
    missing: -99
    features: [
      m_CTcorr, ETMiss, ETMissPhi, metsig_New, m_T, m_bb, m_b1l, m_b2l, amT2,
      dRb1b2, dRL1b1, dRL1b2, pTl1, etal1, phil1,
      pTb1, etab1, phib1, b1_quantile, pTb2, etab2, phib2, b2_quantile,
      pTj1, etaj1, phij1, j1_quantile, pTj2, etaj2, phij2, j2_quantile,
      pTj3, etaj3, phij3, j3_quantile,
    ]
    classes: &four_classes
      Signal: [bundled:Signal.root]
      st: [bundled:st.root]
      ttbar: [bundled:ttbar.root]
      W: [bundled:W.root]

  simulated_events8:
    <<: *one_lepton
    classes:
      <<: *four_classes
      WW: [bundled:WW.root]
      ZW: [bundled:ZW.root]
      Higgs: [bundled:Higgs.root]
      ttH: [bundled:ttH.root]

suites:
  # Miniatures for a laptop. docs/reproduction.md says how their settings were chosen.
  demo:
    jet_pt:
      task: regression
      figure: hep_fig1_jet_pt
      note: &chosen Settings chosen to show the effect.
      dataset: simulated_jets
      n_train: 256
      n_validation: 500
      n_test: 2000
      width: [2, 3, 4, 6, 8, 12, 20, 32]
      epochs: 1500
      learning_rate: 1e-2
      evaluations: 40
      seeds: 5
      seeds_per_job: 5

    prior_balanced: &prior
      task: classification
      figure: hep_fig2_class_prior
      dataset: simulated_events4
      n_train: 2048
      width: [8, 32, 128]
      epochs: 500
      learning_rate: 3e-3
      seeds: 5
      seeds_per_job: 5
    prior_natural:
      <<: *prior
      balanced: false
      n_train: 8192

    mlp_shallow:
      task: classification
      figure: hep_fig3_early_stopping
      note: *chosen
      dataset: simulated_events4
      n_train: 1024
      width: [2, 3, 5, 8, 12, 20, 32, 64, 128]
      epochs: 1000
      learning_rate: 3e-3
      seeds: 5
      seeds_per_job: 5
    mlp_deep:
      task: classification
      figure: hep_fig3_early_stopping
      note: *chosen
      dataset: simulated_events8
      n_train: 2048
      depth: 16
      width: [4, 8, 16, 32, 64, 96]
      epochs: 500
      learning_rate: 1e-3
      seeds: 5
      seeds_per_job: 5

    gauge_2x2: &gauge
      task: vmc
      figure: nqs_small_lattice
      lattice: 2
      coupling: critical
      network: [invariant, dense]
      optimizer: [sgd, sr]
      width: [2, 4, 8, 16, 32, 64]
      steps: 1000
      seeds: 5
      seeds_per_job: 5
    gauge_3x3_invariant:
      <<: *gauge
      figure: nqs_3x3
      lattice: 3
      coupling: [0.5, critical, 1.0]
      network: invariant
      steps: 500
    gauge_3x3_dense:
      <<: *gauge
      figure: nqs_3x3
      lattice: 3
      coupling: [0.5, critical, 1.0]
      network: dense
      optimizer: sr
      width: [4, 8, 16]
      samples: 512
      steps: 200
      evaluations: 8

  # Proves only that every stage runs.
  smoke:
    jet_pt:
      <<: &tiny
        note: A test of the workflow, which says nothing about physics.
        width: [2, 8]
        evaluations: 6
        seeds: 2
        seeds_per_job: 2
      task: regression
      figure: hep_fig1_jet_pt
      dataset: simulated_jets
      n_train: 128
      n_validation: 100
      n_test: 200
      epochs: 20
      learning_rate: 1e-2
    prior:
      <<: *tiny
      task: classification
      figure: hep_fig2_class_prior
      dataset: simulated_events4
      balanced: [true, false]
      n_train: 128
      width: 8
      epochs: 20
    mlp:
      <<: *tiny
      task: classification
      figure: hep_fig3_early_stopping
      dataset: simulated_events8
      n_train: 128
      epochs: 20
    gauge_2x2:
      <<: *tiny
      task: vmc
      figure: nqs_small_lattice
      lattice: 2
      network: dense
      optimizer: sgd
      steps: 20
    gauge_3x3:
      <<: *tiny
      task: vmc
      figure: nqs_3x3
      steps: 20
