"""A read-only installation, and the behaviours of Windows that can be simulated here."""

import mimetypes
import os
import socket
import subprocess
import sys

import pytest

from eitflow.bundles import Bundle
from eitflow.pipeline.catalog import Catalog, open_bundle
from eitflow_cli import main as cli
from eitflow_service import server
from eitflow_service.settings import ServeSettings
from testing import stub_worker
from testing.processes import EITFLOW
from testing.service_client import ServiceTestClient

COMPILED_MODULE = """
from eitflow.runtime.jit import jit_compile

@jit_compile
def double(value):
    return 2 * value

print(double(21))
"""


def run_process(*command, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(command, env=environment, capture_output=True, check=True)


def test_code_compiles_without_any_writable_cache_directory(tmp_path):
    # A file in place of each directory is unwritable even for root.
    (blocked := tmp_path / "__pycache__").touch()
    (tmp_path / "module.py").write_text(COMPILED_MODULE)
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    process = run_process(sys.executable, tmp_path / "module.py", **variables)
    assert process.stdout == b"42\n"
    [warning] = process.stderr.splitlines()
    assert b"set NUMBA_CACHE_DIR" in warning


def test_help_can_be_piped_in_cp1252():
    output = run_process(*EITFLOW, "image", "--help", PYTHONIOENCODING="cp1252").stdout
    assert "--reference" in output.decode("cp1252")
    assert b"\\u" not in output


def test_output_that_the_encoding_lacks_is_escaped(tmp_path):
    output = run_process(*EITFLOW, "sample-data", tmp_path / "Ω", PYTHONIOENCODING="cp1252").stdout
    assert b"\\u03a9" in output


def test_quoted_patterns_are_not_expanded(monkeypatch):
    calls = []
    monkeypatch.setattr(cli, "app", lambda **options: calls.append(options))
    monkeypatch.setattr(cli.atexit, "register", lambda _: None)
    cli.main()
    assert calls == [{"windows_expand_args": False}]


def test_scripts_have_their_media_type_whatever_the_registry_says():
    mimetypes.add_type("text/plain", ".js")
    settings = ServeSettings(port=0, refiners=0)
    with (
        server.serve_in_background(settings, stub_worker.load_stub_executor) as url,
        ServiceTestClient(url) as api,
    ):
        for path in ("/viewer/main.js", "/docs-assets/swagger-ui-bundle.js"):
            assert api.get(path).headers["Content-Type"].startswith("text/javascript")


@pytest.mark.parametrize(("platform", "is_reusable"), [("win32", False), ("linux", True)])
def test_address_is_not_reusable_on_windows(monkeypatch, platform, is_reusable):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        listener = server._bind_socket("127.0.0.1", 0)
    with listener:
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR) == is_reusable


def test_manifest_is_utf8_in_any_locale(tmp_path, monkeypatch):
    monkeypatch.setattr("io.text_encoding", lambda encoding: encoding or "cp1252")
    manifest = Catalog()["star"].manifest
    recipe = manifest.recipe.model_copy(update={"description": "Größe in Ω"})
    Bundle(tmp_path, manifest.model_copy(update={"recipe": recipe})).write_manifest()
    assert open_bundle(tmp_path).manifest.recipe.description == "Größe in Ω"
