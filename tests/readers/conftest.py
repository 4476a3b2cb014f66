import pytest

from eitflow import read


@pytest.fixture
def read_content(tmp_path):
    """A function that writes `content`, bytes or text, to the file `name`, and reads it."""

    def write_and_read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, **options)

    return write_and_read


@pytest.fixture(scope="module")
def read_table(tmp_path_factory):
    """A function that writes `rows` as delimited text, and reads it."""
    path = tmp_path_factory.mktemp("tables") / "frames.csv"

    def write_and_read(rows, delimiter=",", newline="\n", **options):
        text = "".join(delimiter.join(map(str, row)) + newline for row in rows)
        path.write_text(text, encoding="utf-8", newline="")
        return read(path, **options)

    return write_and_read
