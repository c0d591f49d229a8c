"""`winnow --version`, and the refusal of a LibTorch other than the build's own."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cli import has_gpu, refused, winnow
from support.paths import BUILD, ROOT
from support.plugins import cmake

pytestmark = pytest.mark.usefixtures("own_processes")

STAND_IN = """
#include <map>
#include <string>
namespace caffe2 {
const std::map<std::string, std::string>& GetBuildOptions() {
  static const std::map<std::string, std::string> options = {
      {"TORCH_VERSION", "%s"}, {"CUDA_VERSION", "%s"}};
  return options;
}
}
"""


@pytest.fixture(scope="module")
def libtorch():
    """Its folder, version and CUDA, as PyTorch itself gives them."""
    (folder,) = re.findall(r"WINNOW_TORCH_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())
    facts = runpy.run_path(f"{folder}/version.py")
    return Path(folder) / "lib", re.match(r"[\d.]+", facts["__version__"])[0], facts["cuda"]


def git(folder, *args):
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    return subprocess.check_output(["git", "-C", folder, *identity, *args], text=True).strip()


def test_it_names_the_commit_libtorch_and_cuda(libtorch):
    folder, version, cuda = libtorch
    first, second, third, *rest = winnow("--version").stdout.splitlines()
    commit = re.fullmatch(r"winnow \d+\.\d+\.\d+ \(commit (\w+)(-dirty)?\)", first)[1]
    if (ROOT / ".git").exists():
        assert git(ROOT, "cat-file", "-t", commit) == "commit"
    release = f"{version} with CUDA {cuda}" if cuda else f"{version} without CUDA"
    assert second == f"LibTorch: {release}, in {folder}"
    if b"libtorch_cuda.so" in subprocess.check_output(["ldd", BUILD / "winnow"]):
        assert re.fullmatch(r"CUDA: on, by nvcc [\d.]+ for .+", third)
        assert re.fullmatch(r"GPUs: .+ \(sm_\d+\)" if has_gpu() else r"GPUs: none \(.+\)", *rest)
    else:
        assert third.startswith("CUDA: off, because ")
        assert rest == []


def test_the_commit_follows_the_tree(tmp_path):
    def recorded(source):
        header = tmp_path / "commit.h"
        cmake(f"-DSOURCE={source}", f"-DOUTPUT={header}", "-P", ROOT / "cmake/Commit.cmake")
        return header.read_text().split('"')[1]

    tree = tmp_path / "tree"
    shutil.copytree(ROOT / "cmake", tree / "cmake")
    shutil.copy(ROOT / ".gitattributes", tree)
    (tree / "cmake/commit.txt").write_text("$Format:%h$\n")
    assert recorded(tree) == "unknown"
    for command in (["init"], ["add", "."], ["commit", "-m", "first"], ["tag", "-am", "v1", "v1"]):
        git(tree, *command)
    commit = git(tree, "rev-parse", "--short", "HEAD")
    assert recorded(tree) == commit
    (tree / "cmake/Cuda.cmake").write_text("")
    assert recorded(tree) == f"{commit}-dirty"
    git(tree, "archive", "--output", tmp_path / "tree.zip", "HEAD")
    shutil.unpack_archive(tmp_path / "tree.zip", tree / "unpacked")
    assert recorded(tree / "unpacked") == commit


@pytest.mark.parametrize("differs", ["version", "cuda"])
def test_another_libtorch_is_refused(libtorch, differs, tmp_path):
    _, version, cuda = libtorch
    theirs = ("2.3.1", cuda or "") if differs == "version" else (version, "11.8")
    library = tmp_path / "libother.so"
    command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", library]
    subprocess.run(command, input=STAND_IN % theirs, text=True, check=True)
    message = refused("init", tmp_path / "first", env={"LD_PRELOAD": str(library)})
    assert f"was built for LibTorch {version} with" in message
    assert re.search(rf"has found {theirs[0]} with.*{theirs[1]}, in {tmp_path};", message)
    assert not (tmp_path / "first").exists()


def test_a_libtorch_on_the_library_path_is_not_loaded(libtorch, tmp_path):
    for name in ("libtorch_cpu.so", "libc10.so"):
        (tmp_path / name).write_text("loading this would fail")
    printed = winnow("--version", env={"LD_LIBRARY_PATH": str(tmp_path)}).stdout
    assert f", in {libtorch[0]}\n" in printed
