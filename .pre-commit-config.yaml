# The tools are those that `make install` pins in .venv, so a commit is checked as CI checks it.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
