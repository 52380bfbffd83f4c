"""The table that MLflow's UI opens on. The default hides a sweep's cells, and has no metric."""

import json
from urllib.parse import quote

from .values import SCORE

_NAME, _CREATED = "attributes.`Run Name`", "runDateAndNestInfo"
_WIDTHS = {
    _NAME: 330,
    f"metrics.`{SCORE}`": 130,
    "tags.`main_metric`": 150,
    "tags.`marks`": 130,
    "params.`dataset`": 100,
    "params.`protocol`": 130,
}
_LAYOUT = {
    "selectedColumns": [column for column in _WIDTHS if column != _NAME],
    "columnOrder": [*_WIDTHS, _CREATED],
    "columnWidths": _WIDTHS,
}
# A sweep's own run has no parameters, and a sorted table nests nothing under it.
_SEARCH = {"searchFilter": "params.method != ''", "orderByKey": f"metrics.`{SCORE}`", "orderByAsc": False}
# Otherwise a first visit opens MLflow's assistant over a quarter of the table, and a run's page has the menus
# for language models. What the user has chosen stays.
_BROWSER_DEFAULTS = {
    "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,
    "mlflow.workflowType_v1": "machine_learning",
}


def start_page(experiment: str) -> str:
    """It sets the browser's defaults, and leads on to the table."""
    return f"""<!doctype html><title>vfbench</title><script>
try {{
  for (const [key, value] of Object.entries({json.dumps(_BROWSER_DEFAULTS)}))
    if (localStorage.getItem(key) === null) localStorage.setItem(key, JSON.stringify(value));
}} finally {{
  location.replace({json.dumps(_table_address(experiment))});
}}
</script>"""


def experiment_tags() -> dict[str, str]:
    """The table as a saved view."""
    return {
        "mlflow.experimentKind": "custom_model_development",
        "mlflow.sharedViewState.vfbench": json.dumps(_LAYOUT | _SEARCH),
    }


def _table_address(experiment: str) -> str:
    """The address of that view. MLflow would ignore the view if the address also held a search."""
    return f"/#/experiments/{quote(experiment)}/runs?viewStateShareKey=vfbench&workflowType=machine_learning"
