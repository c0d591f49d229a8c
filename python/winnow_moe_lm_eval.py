"""Makes `lm_eval --model winnow` work in a harness that reads no entry points, such as 0.4.13.

winnow_moe_lm_eval.pth imports this as Python starts, and only if the program is lm_eval. It is no
part of the package, since importing that takes seconds.
"""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Watcher:
    """Adds winnow to the harness's list of models, once the harness has made that list."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "lm_eval.models":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec is None or spec.loader is None:
            return spec
        run_module = spec.loader.exec_module

        def run_and_add(module: ModuleType) -> None:
            run_module(module)
            models = getattr(sys.modules.get("lm_eval.api.registry"), "model_registry", None)
            if models is not None and "winnow" not in models:
                models.register("winnow", target="winnow_moe.harness:WinnowLM")

        spec.loader.exec_module = run_and_add  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, _Watcher())
