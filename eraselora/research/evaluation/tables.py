"""A report's tables as text cells, for the terminal and for the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from eraselora.research.evaluation.metrics import COSTS, METRICS, Metric
from eraselora.research.evaluation.presets import Table
from eraselora.research.evaluation.report import Report
from eraselora.research.evaluation.statistics import is_clear


class Cell(NamedTuple):
    text: str
    interval: str = ""
    clear: bool = False  # its interval does not hold zero


@dataclass(frozen=True)
class Grid:
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *([cell.text for cell in row] for row in self.rows)]
        return "\n".join([f"{self.title}. {self.note}", "", *(f"| {' | '.join(line)} |" for line in lines)])


def summary_grids(report: Report, tables: Sequence[Table]) -> list[Grid]:
    costs = _present(report, COSTS)
    return [
        *([claims(report)] if any(each["cases"] for each in report["claims"]) else []),
        _means(report, "Quality", _quality(report)),
        *([_means(report, "Cost", costs)] if costs else []),
        *(_beside_the_paper(report, table) for table in tables),
    ]


def claims(report: Report) -> Grid:
    def cells(claim: dict[str, Any]) -> list[Cell]:
        metric, interval = METRICS[claim["metric"]], claim["interval"]
        paper = "" if claim["paper"] is None else metric.shown(claim["paper"], "+")
        ours = f"{metric.shown(claim['ours'], '+')} ({_range(metric, interval, '+')})" if interval else ""
        texts = claim["claim"], claim["verdict"], metric.title, paper, ours, str(claim["cases"] or "")
        return [Cell(text) for text in texts]

    ran_on = " and ".join(dict.fromkeys(each["ran_on"] for each in report["claims"] if each["cases"]))
    note = (
        f"Run on {ran_on}. Each figure is a difference between two methods; ours has its paired 95% interval."
    )
    header = ["claim", "verdict", "measure", "the paper's", "ours", "cases"]
    return Grid("The paper's claims", note, header, [cells(each) for each in report["claims"]])


def differences(report: Report) -> Grid:
    names, reference = _quality(report), report["reference"]

    def cell(metric: Metric, difference: dict[str, Any] | None) -> Cell:
        if difference is None:
            return Cell("")
        clear = is_clear(interval := difference["interval"], report["cases"])
        return Cell(metric.shown(difference["mean"], "+"), _range(metric, interval, "+"), clear)

    rows = [
        [Cell(row), *(cell(METRICS[name], method["minus_reference"].get(name)) for name in names)]
        for row, method in report["methods"].items()
        if row != reference
    ]
    note = "Case by case, with 95% paired bootstrap intervals. Bold ones are more than luck."
    return Grid(
        f"Each method minus {reference}", note, ["method", *(METRICS[name].title for name in names)], rows
    )


def _quality(report: Report) -> list[str]:
    return _present(report, [name for name in METRICS if name not in COSTS])


def _present(report: Report, names: Sequence[str]) -> list[str]:
    return [name for name in names if any(method[name] is not None for method in report["methods"].values())]


def _means(report: Report, title: str, names: Sequence[str]) -> Grid:
    rows = [
        [Cell(row), *(_mean(method, name) for name in names), Cell(str(method["failed"]))]
        for row, method in report["methods"].items()
    ]
    header = ["method", *(METRICS[name].title for name in names), "failed"]
    return Grid(
        title,
        f"Means over {report['cases']} cases, or over those that have what a metric needs.",
        header,
        rows,
    )


def _beside_the_paper(report: Report, table: Table) -> Grid:
    source, published = table.published(report["layout"])
    header, rows = ["method"], [[Cell(row)] for row in published]
    for name in table.metrics:
        header += [METRICS[name].title, "the paper's"]
        for cells, (row, figures) in zip(rows, published.items(), strict=True):
            cells.append(_mean(report["methods"][row], name) if row in report["methods"] else Cell("not run"))
            cells.append(Cell(METRICS[name].shown(figures[name]) if name in figures else ""))
    note = f"The paper's figures are its arXiv version's, on its own models, labels and sample of {source}."
    return Grid(table.title, note, header, rows)


def _mean(method: dict[str, Any], name: str) -> Cell:
    if (value := method[name]) is None:
        return Cell("n/a")
    low, high = method["intervals"][name]
    return Cell(METRICS[name].shown(value), _range(METRICS[name], (low, high)) if high - low > 1e-9 else "")


def _range(metric: Metric, interval: tuple[float, float], sign: str = "") -> str:
    return " to ".join(metric.shown(end, sign) for end in interval)
