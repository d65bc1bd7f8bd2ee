# conda env create -f environment.yml && conda activate batchlib && batchlib start
name: batchlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - aiohttp>=3.10
  - charset-normalizer>=3.4
  - filelock>=3.13
  - huggingface_hub>=1
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyterlab>=4.4
  - jupytext>=1.17
  - markdown-it-py>=3
  - matplotlib-base>=3.9
  - ml_dtypes>=0.5
  - msgspec>=0.19
  - nbclient>=0.10
  - nbgrader>=0.9.5,<0.9.7
  - numpy>=2.0
  - pandas>=2.2
  - platformdirs>=4
  - pooch>=1.8
  - prometheus_client>=0.20
  - psutil>=5.9
  - pyyaml>=6
  - safetensors>=0.5
  - scipy>=1.13
  - sqlalchemy>=2
  - tokenizers>=0.22,<1
  - tqdm>=4.66
  - voila>=0.5.8
  - hatchling>=1.27
  - pip
  - pip:
      - -e .
variables:
  MKL_THREADING_LAYER: SEQUENTIAL  # On Windows, MKL's OpenMP and torch's end a process that starts both.
