# Snakemake and the jobs that do not train, for use in place of ./run.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
      - numpy==2.4.6
      - scipy==1.17.1
      - pydantic==2.14.4
      - filelock==4.7.0
      - h5py==3.16.0
      - pandas==3.1.2
      - pyarrow==27.0.0
      - uproot==5.7.9
      - awkward==2.16.0
      - hdf5plugin==7.1.0
      - charset-normalizer==3.5.3
      - scikit-learn==1.9.1
      - xrootd==6.2.1
      - fsspec_xrootd==0.5.5
      - requests==2.34.2
      - tenacity==9.2.1
      - Jinja2==3.1.6
      - rich==15.0.0
      - matplotlib==3.11.2
      - mplhep==1.3.3
