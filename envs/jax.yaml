# The quantum jobs under `--sdm conda`. For a GPU, write `jax[cuda13]` in place of `jax`.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - jax==0.10.2
      # Later releases take half a second to import.
      - ml_dtypes==0.5.4
      - NetKet==3.23.0
      - flax==0.12.8
      - optax==0.2.9
      - numpy==2.4.6
      - scipy==1.17.1
      - pydantic==2.14.4
      - filelock==4.7.0
