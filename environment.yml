# conda env create -f environment.yml, in the checkout. conda-forge supplies Python, pip and make;
# the libraries come through pip, so that constraints.txt stays the one place where versions are pinned.
name: mmlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - make
  - pip:
      - --constraint constraints.txt
      - --editable .[test]
