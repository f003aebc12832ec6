# The particle physics jobs under `--sdm conda`.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - torch==2.13.0
      - numpy==2.4.6
      - scipy==1.17.1
      - h5py==3.16.0
      - pydantic==2.14.4
      - filelock==4.7.0
