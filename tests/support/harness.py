"""lm-evaluation-harness's own tasks, on rows that a test gives."""

from importlib.util import find_spec
from pathlib import Path

TASKS = Path(find_spec("lm_eval").origin).parent / "tasks"


def task_of(name, file, rows, **changes):
    """The harness's task, on these rows in place of the hub's."""
    import datasets  # these take seconds to import
    from lm_eval.api.task import ConfigurableTask
    from lm_eval.tasks._yaml_loader import load_yaml

    config = load_yaml(TASKS / file)
    data = datasets.Dataset.from_list(rows)
    splits = dict.fromkeys(["train", "dev", "validation", "test"], data)
    config |= {"task": name, "custom_dataset": lambda **_: splits}
    if "process_results" not in config and config["output_type"] == "multiple_choice":
        config["metric_list"] = [{"metric": "acc"}, {"metric": "acc_norm"}]
    return ConfigurableTask(config=config | changes)
