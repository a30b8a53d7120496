exports_files(["pyproject.toml"])
