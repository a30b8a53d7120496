from generated.update_snapshot import fresh_files


def test_the_snapshot_is_fresh():
    for path, text in fresh_files().items():
        is_fresh = path.read_text(encoding="utf-8") == text
        assert is_fresh, f"{path} is stale: run ./bazelw run //generated:update_snapshot"
