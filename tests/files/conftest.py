import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text byte for byte, and gives its path."""

    def save(text, encoding="utf-8"):
        path = tmp_path / "my fïle.txt"
        path.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return path

    return save
