# The hooks run the versions pinned in .venv, so they need no network. `make lint` installs them.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: unsupported
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: unsupported
        types_or: [python, pyi, markdown]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: unsupported
        types_or: [python, pyi]
        pass_filenames: false # pyproject.toml lists the directories
      - id: snakefmt
        name: snakefmt
        entry: .venv/bin/snakefmt
        language: unsupported
        files: (^Snakefile|\.smk)$
