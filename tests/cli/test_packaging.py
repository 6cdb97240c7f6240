import subprocess
import sys
import zipfile

from tests.support.requirements import EXAMPLES, ROOT, program


def test_the_wheel_from_the_sdist_carries_the_viewer_and_the_schemas(tmp_path):
    program("npm")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")

    dump = EXAMPLES / "dumps/encoder-torchscript.txt"
    script = "import sys, torchloupe.cli as cli; print(cli.__file__); sys.exit(cli.main())"
    command = [sys.executable, "-c", script, "render", dump, "-o", "graph.html"]
    printed = subprocess.check_output(command, cwd=tmp_path / "site", text=True)
    assert printed.startswith(str(tmp_path / "site"))
    page = (tmp_path / "site/graph.html").read_text("utf-8")
    assert "graph-drawn" in page
    assert "~f32[192, 64]" in page
