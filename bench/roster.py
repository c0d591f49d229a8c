"""The peers, and what each needs in order to run."""

import dataclasses
import importlib.util


@dataclasses.dataclass(frozen=True)
class Peer:
    packages: dict[str, str]  # the module that each is imported as, by its name in pip
    needs_cuda: bool = False


PEERS = {
    "pytorch": Peer({"torch": "torch"}),
    "torch.compile": Peer({"torch": "torch"}),
    "cut-cross-entropy": Peer({"cut-cross-entropy": "cut_cross_entropy"}, needs_cuda=True),
    "liger-kernel": Peer({"liger-kernel": "liger_kernel"}, needs_cuda=True),
    "transformers": Peer({"transformers": "transformers"}),
    "llama.cpp": Peer({"llama-cpp-python": "llama_cpp", "gguf": "gguf"}),
}


def obstacle(name: str, on_gpu: bool, skip: list[str]) -> str | None:
    """Why that peer cannot be started, if it cannot."""
    if name in skip:
        return "left out by --skip"
    if PEERS[name].needs_cuda and not on_gpu:
        return "needs CUDA"
    for package, module in PEERS[name].packages.items():
        if importlib.util.find_spec(module) is None:
            return f"{package} is not installed; see `scripts/setup peers`"
    return None
