"""Running an experiment, and reading its results."""

import html
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from typing_extensions import Unpack

from winnow_moe import _core, registry
from winnow_moe._config import config_text
from winnow_moe._options import Caller, Options, caller_of, scratch_of, settings_of
from winnow_moe._requests import ReportRequest, RunRequest, Settings
from winnow_moe._values import PathLike, listed
from winnow_moe.data import DataLike, as_data, data_spec_of, has_several_sources
from winnow_moe.models import Model
from winnow_moe.tables import Figure, Table, as_markup

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")
Config = PathLike | Mapping[str, Any]
Limit = float | str | Mapping[str, float | str]


class Results:
    """A finished run, as it was when this was made. A notebook shows its summary and violins."""

    def __init__(self, request: ReportRequest, folder: Path) -> None:
        self.folder = folder.absolute()
        """Where its report.html is."""
        self._held = _core.read_results(caller_of({}), request)

    def _table(self, name: str) -> Table:
        found = _core.results_table(Caller(), self._held, name)
        columns = found["columns"]
        return Table(columns, [dict(zip(columns, row, strict=True)) for row in found["rows"]])

    @cached_property
    def table(self) -> Table:
        """A row for each variant, source and metric, with its value and its interval."""
        return self._table("results")

    @cached_property
    def differences(self) -> Table:
        """The paired difference between each two variants, on each source and metric."""
        return self._table("differences")

    @cached_property
    def completions(self) -> Table:
        """Each variant's answer to each prompt, with its cross perplexity."""
        return self._table("completions")

    @cached_property
    def marks(self) -> Table:
        """Each variant's answer to each task, with its score."""
        return self._table("marks")

    @cached_property
    def depth(self) -> Table:
        """The figures of the depth study."""
        return self._table("depth")

    @cached_property
    def json(self) -> dict[str, Any]:
        """All that results.json holds."""
        everything: dict[str, Any] = _core.results_json(Caller(), self._held)
        return everything

    @property
    def verdict(self) -> list[dict[str, Any]]:
        """For each size and source, the `outcome`, and any `winner`."""
        picks: list[dict[str, Any]] = self.json["verdict"]
        return picks

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """By their names in figures/, such as "cross-perplexity" for the violins."""
        return {one["name"]: Figure(**one) for one in _core.results_figures(Caller(), self._held)}

    def to_pandas(self) -> "pandas.DataFrame":
        """Returns `table` as a DataFrame. It needs pandas."""
        return self.table.to_pandas()

    def __str__(self) -> str:
        """Returns the summary and the verdict that `winnow run` prints."""
        return _core.results_summary(Caller(), self._held)

    def __repr__(self) -> str:
        return f"<Results in {self.folder}>"

    def _repr_html_(self) -> str:
        figures = list(self.figures.values())
        violins = [one for one in figures if one.name.startswith("cross-perplexity")]
        images = "".join(figure._image() for figure in (violins or figures)[:1])
        return as_markup(f"<pre>{html.escape(str(self))}</pre>{images}")


def _run_request(
    config: Config, out: PathLike | None, overrides: Mapping[str, Any] | None, options: Options
) -> RunRequest:
    scratch = scratch_of(options)
    changes = [
        f"{key}={config_text(value, key.rpartition('.')[2].lower(), scratch)}"
        for key, value in (overrides or {}).items()
    ]
    if isinstance(config, Mapping):
        text = config_text(config, "", scratch)
        return RunRequest("the config", text, out or Path("runs", "experiment"), changes)
    return RunRequest(config, None, out or "", changes)


def _on_experiment(
    action: Callable[[Caller, RunRequest, Settings], T],
    config: Config,
    out: PathLike | None,
    overrides: Mapping[str, Any] | None,
    seed: int | None,
    options: Options,
) -> T:
    """Calls the library's `action` with the arguments of `run`. Its plugins are then unloaded."""
    model = config.get("model") if isinstance(config, Mapping) else None
    if isinstance(model, Model):
        options = model._options | options
    caller, request = caller_of(options), _run_request(config, out, overrides, options)
    registry.refresh()
    with registry.only_for_now():
        return action(caller, request, settings_of(options, seed))


def run(
    config: Config,
    *,
    out: PathLike | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Results:
    """Runs an experiment as `winnow run` does, and reuses every stage that nothing has changed for.

    Args:
        config: A YAML file, or a dict with the same keys. A dict's paths start from the working
            directory. It may also hold a `Model`, registered classes, `Data`, Datasets and rows.
        out: The run's folder: by default runs/NAME for NAME.yaml, and runs/experiment for a dict.
        overrides: Values by their keys, as in {"compress.ratios": [0.5]}.
        seed: Replaces the config's seeds.
        options: As for `load`. Those of a `Model` in the config are the defaults.
    """
    return read_results(_on_experiment(_core.run, config, out, overrides, seed, options))


def dry_run(
    config: Config,
    *,
    out: PathLike | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> str:
    """Makes all the checks of `run`, and returns what it would do and take."""
    return _on_experiment(_core.dry_run, config, out, overrides, seed, options)


def read_results(folder: PathLike) -> Results:
    """Reads a finished run. It needs no model, and writes nothing."""
    return Results(ReportRequest(folder), Path(folder))


def _limits(limit: Limit | None) -> list[str]:
    if isinstance(limit, Mapping):
        return [f"{source}={value}" for source, value in limit.items()]
    return [] if limit is None else [str(limit)]


def report(
    run: PathLike | Results,
    *,
    methods: str | Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    scores: DataLike | None = None,
    max_kl: Limit | None = None,
    min_accuracy_kept: Limit | None = None,
    out: PathLike | None = None,
) -> Results:
    """Draws a run's page, tables and figures again, also as PDF, as `winnow report` does.

    Args:
        methods: Those to show, in order. The report then goes into the run's selection/.
        rename: What tables and figures call a method.
        scores: An outside grader's rows of variant, id and score, or a folder of lm_eval's logs.
        max_kl: A limit for shipping, or a limit for each source. So is `min_accuracy_kept`.
        out: Another folder for the report.
    """
    several = has_several_sources(scores)
    sources: list[Any] = [] if scores is None else listed(scores) if several else [scores]
    request = ReportRequest(
        run=run.folder if isinstance(run, Results) else run,
        methods=listed(methods),
        renames=[f"{method}={label}" for method, label in (rename or {}).items()],
        scores=[data_spec_of(as_data(one), "scores") for one in sources],
        max_kl=_limits(max_kl),
        min_accuracy_kept=_limits(min_accuracy_kept),
        out=out or "",
    )
    return Results(request, _core.report(caller_of({}), request))


def init(folder: PathLike) -> Path:
    """Fills a new folder with a small model, prompts and a config. Returns the config's path."""
    return _core.init(Caller(), os.fspath(folder))
