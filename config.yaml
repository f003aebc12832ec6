# yaml-language-server: $schema=config.schema.json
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

  # ATLAS open data, from the portal. docs/open-data.md tells how to use a copy that you have.
  jetset:
    kind: jets
    credit: ATLAS open data (JetSet)
    record: 93940
    files: [mc-flavtag-ttbar-small.h5]

  wh1lbb4: &wh1lbb
    <<: *one_lepton
    credit: ATLAS open data (Wh1Lbb)
    record: 28100
    # One stray value among 13 million events must not end a day's download.
    missing: [-99, .nan, .inf, -.inf]
    classes: &four_indexes
      Signal: Wh_24_01_28_Signal_samples_root_file_index.json
      st: Wh_24_01_28_st_samples_root_file_index.json
      ttbar: Wh_24_01_28_ttbar_samples_root_file_index.json
      W: Wh_24_01_28_W_samples_root_file_index.json

  wh1lbb15:
    <<: *wh1lbb
    classes:
      <<: *four_indexes
      Z: Wh_24_01_28_Z_samples_root_file_index.json
      WW: Wh_24_01_28_WW_samples_root_file_index.json
      ZW: Wh_24_01_28_ZW_samples_root_file_index.json
      ZZ: Wh_24_01_28_ZZ_samples_root_file_index.json
      Higgs: Wh_24_01_28_Higgs_samples_root_file_index.json
      ttH: Wh_24_01_28_ttH_samples_root_file_index.json
      ttW: Wh_24_01_28_ttW_samples_root_file_index.json
      ttZ: Wh_24_01_28_ttZ_samples_root_file_index.json
      triboson: Wh_24_01_28_triboson_samples_root_file_index.json
      ttbar_allhad: Wh_24_01_28_ttbar_allhad_samples_root_file_index.json
      other: Wh_24_01_28_other_samples_root_file_index.json

  higgsml:
    kind: events
    credit: ATLAS open data (Higgs challenge 2014)
    record: 328
    files: [atlas-higgs-challenge-2014-v2.csv.gz]
    label: Label
    missing: -999
    features: &higgs_features [
      DER_mass_MMC, DER_mass_transverse_met_lep, DER_mass_vis, DER_pt_h, DER_deltaeta_jet_jet,
      DER_mass_jet_jet, DER_prodeta_jet_jet, DER_deltar_tau_lep, DER_pt_tot, DER_sum_pt,
      DER_pt_ratio_lep_tau, DER_met_phi_centrality, DER_lep_eta_centrality,
      PRI_tau_pt, PRI_tau_eta, PRI_tau_phi, PRI_lep_pt, PRI_lep_eta, PRI_lep_phi,
      PRI_met, PRI_met_phi, PRI_met_sumet, PRI_jet_num,
      PRI_jet_leading_pt, PRI_jet_leading_eta, PRI_jet_leading_phi,
      PRI_jet_subleading_pt, PRI_jet_subleading_eta, PRI_jet_subleading_phi, PRI_jet_all_pt,
    ]

  # 9,998 of those events, in a folder of yours. docs/reproduction.md says where they are published.
  higgs_excerpt: &excerpt
    kind: events
    credit: an excerpt of 9,998 events of ATLAS open data (Higgs challenge 2014)
    classes:
      signal: [higgs_excerpt/signal.csv]
      background: [higgs_excerpt/background.csv]
    missing: -999
    features: *higgs_features

  higgs_excerpt_thinned:
    <<: *excerpt
    cut: Label == "b" or EventId % 8 == 0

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
      seeds: 10
      seeds_per_job: 10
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
      max_step: 0.5
      width: [2, 4, 8, 16, 32, 64]
      steps: 1000
      seeds: 10
      seeds_per_job: 10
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
      steps: 300
      evaluations: 4

    ising_miniature: &miniature
      task: supervised
      figure: nqs_fig1_supervised
      note: Settings chosen to show the effect, which is gone with a warm-up.
      sites: 10
      field: 5
      width: [8, 12, 32, 128, 384]
      steps: 50_000
      learning_rate: 5e-3
      decay: 0.912
      seeds: 5
      seeds_per_job: 5
    random_features: &random_features
      task: random_features
      training: [top, fixed_sample]
      width: [4, 8, 16, 32, 48, 64, 96, 128, 192, 256, 512, 2048]
      seeds: 10
      seeds_per_job: 10

  # Both documents at their stated size. docs/reproduction.md has the reason for each choice.
  paper:
    jet_pt:
      <<: &full_size
        n_train_is_ceiling: true
        evaluations: 100
        seeds: 5
      task: regression
      figure: hep_fig1_jet_pt
      dataset: jetset
      n_train: 40_000
      n_validation: 10_000
      n_test: 50_000
      width: [4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 2048]
      epochs: 4000

    prior_balanced: &full_prior
      <<: *full_size
      task: classification
      figure: hep_fig2_class_prior
      dataset: wh1lbb4
      n_train: 800_000
      n_validation: 40_000
      n_test: 120_000
      width: [256, 1024, 2048]
      epochs: 500
      evaluations: 200
    prior_natural:
      <<: *full_prior
      balanced: false
      n_train: 7_000_000

    mlp_shallow: &full_mlp
      <<: *full_size
      task: classification
      figure: hep_fig3_early_stopping
      dataset: wh1lbb15
      n_train: 3000
      n_validation: 15_000
      n_test: 30_000
      width: [4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 2048, 4096, 8192]
      epochs: 10_000
    mlp_deep:
      <<: *full_mlp
      n_train: 150_000
      depth: 16
      width: [8, 16, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 2048, 4096, 8192]
      epochs: 1000

    gauge_2x2: &full_gauge
      task: vmc
      figure: nqs_small_lattice
      lattice: 2
      coupling: critical
      network: [invariant, dense]
      optimizer: [sgd, sr, adam]
      max_step: 0.5
      width: [2, 4, 8, 16, 32, 64, 128, 256]
      steps: 1000
      evaluations: 10
      # The margin of the claims was chosen on the seeds 0 to 9.
      first_seed: 10
      seeds: 20
    gauge_3x3_invariant:
      <<: *full_gauge
      figure: nqs_3x3
      lattice: 3
      coupling: [0.5, critical, 1.0]
      network: invariant
    # Twenty seeds left these two curves open.
    gauge_2x2_more_seeds:
      <<: *full_gauge
      network: invariant
      optimizer: sgd
      # All wider networks are exact to rounding.
      width: [2, 4, 8, 16, 32]
      evaluations: 2
      first_seed: 30
      seeds: 300
    gauge_3x3_more_seeds:
      <<: *full_gauge
      figure: nqs_3x3
      lattice: 3
      coupling: 0.5
      network: invariant
      optimizer: sgd
      first_seed: 30
      seeds: 20
    # NetKet's default of 16 chains, with which the dense network seldom learns the state.
    gauge_3x3_dense: &full_dense
      task: vmc
      figure: nqs_3x3
      coupling: [0.5, critical, 1.0]
      network: dense
      optimizer: [sgd, sr]
      chains: 16
      width: [2, 4, 8, 16, 32, 64, 128, 256]
      steps: 500
      seeds: 10
    # Width 512 is the first with more parameters than the 2^18 states of the links.
    gauge_3x3_dense_wide:
      <<: *full_dense
      coupling: critical
      width: [512, 768]
      evaluations: 5
    # With a chain for each sample and a bounded step, it does learn.
    gauge_3x3_dense_long:
      <<: *full_gauge
      figure: nqs_3x3
      lattice: 3
      network: dense
      optimizer: sr
      width: [16, 32, 64, 128, 256]
      steps: 3000
      evaluations: 30
      seeds: 10

    # Moss et al.'s settings are the defaults of the task. These widths have published values.
    ising_moss: &moss
      task: supervised
      figure: nqs_fig1_supervised
      width: [36, 156, 432]
      seeds: 10
    ising_moss_curve:
      <<: *moss
      width: [8, 16, 24, 36, 64, 96, 156, 256, 432]

    # Our own questions. Their settings were chosen on the seeds 100 to 102.
    # Under their settings the widest networks stall at first. About 2,000 steps of warm-up end that.
    ising_moss_warmup:
      <<: *moss
      figure: null
      warmup: 0.003
    ising_warmup:
      <<: *miniature
      figure: null
      note: Without the warm-up, the chain and the schedule were chosen to show a peak.
      warmup: [0, 0.04]
      width: [8, 12, 20, 32, 64, 128, 384]
      seeds: 10
      seeds_per_job: 1
    ising_explanation: &explanation
      <<: *miniature
      figure: nqs_explanation
      note: The chain and the schedule were chosen to show a peak.
      training: [top, fixed_sample, fresh_samples, vmc]
      warmup: 0.04
      width: [8, 10, 12, 16, 20, 32, 64, 128]
      evaluations: 5
      seeds: 10
      seeds_per_job: 1
    # Ten seeds left VMC open at its narrow end, where they scatter most.
    ising_vmc_more_seeds:
      <<: *explanation
      training: vmc
      width: [8, 10, 12, 16, 20, 32]
      first_seed: 10
    ising_reuse:
      <<: *explanation
      figure: nqs_reuse
      training: [fixed_sample, fresh_samples]
      steps_per_sample: [null, 25_000, 5000, 500]
    ising_sizes:
      <<: *explanation
      figure: nqs_place_network
      training: fixed_sample
      sites: [10, 14]
      n_train: [200, 800]
      width: [4, 6, 8, 10, 12, 16, 24, 40, 64]
      evaluations: 2
      seeds: 20
    random_features_sizes:
      <<: *random_features
      figure: nqs_place_features
      training: top
      lattice: [3, 4]
      n_train: [32, 64, 128]
      width: [8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512]
    random_features: *random_features

  # A laptop's first run on real data: one download of 66 MB.
  higgs:
    higgs:
      task: classification
      note: *chosen
      dataset: higgsml
      n_train: 512
      width: [2, 3, 4, 6, 8, 12, 16, 32, 64, 128]
      epochs: 1500
      learning_rate: 3e-3
      seeds: 5
      seeds_per_job: 5

  # The paper's questions, asked of other ATLAS events than its own.
  higgs_excerpt:
    shallow_small: &on_the_excerpt
      task: classification
      figure: hep_fig3_early_stopping
      dataset: higgs_excerpt
      metric: [test_loss, test_auc, early_stopped_test_auc]
      n_train: [256, 1024]
      width: [2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128]
      epochs: 1000
      learning_rate: 3e-3
      evaluations: 40
      seeds: 10
      seeds_per_job: 10
    shallow_large:
      <<: *on_the_excerpt
      figure: null
      n_train: 4096
    deep_large:
      <<: *on_the_excerpt
      n_train: 4096
      depth: 16
      width: [6, 8, 12, 16, 24, 32, 48, 96]
      epochs: 500
      learning_rate: 1e-3
    balanced: &excerpt_prior
      <<: *on_the_excerpt
      figure: hep_fig2_class_prior
      n_train: 2048
      n_validation: 500
      n_test: 2500
      width: [32, 128]
    unbalanced:
      <<: *excerpt_prior
      dataset: higgs_excerpt_thinned
      balanced: false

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
    ising:
      <<: *tiny
      task: supervised
      figure: nqs_fig1_supervised
      sites: 6
      steps: 20
