"""The table that MLflow's UI opens on. Its own hides a sweep's cells, cuts names short, and has no metric."""

import json
from urllib.parse import quote, urlencode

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
_SEARCH = {"searchFilter": "params.method != ''", "orderByKey": f"metrics.`{SCORE}`"}
_START = """<!doctype html>
<title>vfbench</title>
<script>
const [key, layout, address] = %s;
try {
  const state = JSON.parse(localStorage.getItem(key)) || {};
  state.selectedColumns = [...new Set([...layout.selectedColumns, ...(state.selectedColumns || [])])];
  if (!state.columnOrder?.length) state.columnOrder = layout.columnOrder;
  state.columnWidths = {...layout.columnWidths, ...state.columnWidths};
  localStorage.setItem(key, JSON.stringify(state));
  // Or a run's page opens among the tools for language models, and a welcome panel covers the table.
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
  localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
} finally {
  location.replace(address);
}
</script>
"""


def experiment_tags() -> dict[str, str]:
    """The table as a saved view, for a server that vfbench did not start."""
    return {
        "mlflow.experimentKind": "custom_model_development",
        "mlflow.sharedViewState.vfbench": json.dumps(_LAYOUT | _SEARCH | {"orderByAsc": False}),
    }


def start_page(experiment: str) -> str:
    """A page that adds our columns to those that the browser remembers, and goes on to the table.

    No address can carry columns over a reload: MLflow then reads them from the browser's storage alone.
    """
    key = f"MLflowLocalStorage-1.1-ExperimentPage-{json.dumps([experiment])}-ReactComponentState"
    query = _SEARCH | {"orderByAsc": "false", "workflowType": "machine_learning"}
    address = f"/#/experiments/{quote(experiment)}/runs?{urlencode(query, quote_via=quote)}"
    return _START % json.dumps([key, _LAYOUT, address])
