"""The wheel holds the whole program, and works outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from contextlib import closing

import httpx
import pytest

from tests.manual.pages import ROOT
from tests.manual.reader import Reader


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package(wheel):
    files = (path for path in (ROOT / "src/onward").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {str(path.relative_to(ROOT / "src")) for path in files}


def test_an_installed_wheel_runs_a_playbook_a_workflow_and_the_server(wheel, project, tmp_path):
    venv.create(environment := tmp_path / "my émigré", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", "--no-compile", wheel], check=True)
    # It borrows the libraries of this environment, whose own .pth files, and so the checkout, stay out of it.
    (next(environment.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    with closing(Reader(project)) as reader:
        reader.type(f"export PATH='{environment}/bin':$PATH")
        assert reader.shell("python -c 'import onward; print(onward.__file__)'").startswith(str(environment))
        assert "ok      localhost: Python 3." in reader.shell("onward doctor")
        assert "RUNNING HANDLER [Restart the service]" in reader.shell("onward playbook -i hosts site.yml")
        reader.shell("onward workflow run release -e version=7")
        assert (project.folder / "site/west/shop.pkg").read_text() == "shop 7\n"
        reader.type("onward serve")
        assert httpx.get(reader.url, trust_env=False).text == (ROOT / "src/onward/server/static/index.html").read_text()
