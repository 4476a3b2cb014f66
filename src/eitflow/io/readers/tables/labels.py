"""The words that tables use for failed measurements and for summary rows."""

import re

_ERROR_MARKER = re.compile(
    r"[<\[(#]?(err(or)?|fehler|erreur|ovf|ovl|ovr|ovld|over|o\.?l|(over|under)(flow|load|range)|udf"
    r"|sat(urated)?|clip(ped)?|fail(ed|ure)?|fault|invalid|bad|time ?out|no ?data|missing|lost)"
    r"[\W_]{0,3}\d{0,4}[>\])]?|#[a-z/0]{3,6}[!?]",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"[-–—−?*#x.]{1,9}", re.IGNORECASE)
_SUMMARY_LABEL = re.compile(
    r"\W{0,3}(avg|ave|av|averages?|means?|median|sum|totals?|min(imum)?|max(imum)?|std|sd|sem"
    r"|st(d|andard)?\W{0,2}dev(iation)?|var(iance)?|rms|count|mittel(wert)?|summe|moyenne|media)"
    r"(\W{1,2}(of|all|value)\b.{0,30}| ?\(.{0,20}\))?\W{0,3}",
    re.IGNORECASE,
)


def is_error_marker(cell: str) -> bool:
    """Return whether `cell` is a word such as ERR or OVF."""
    return bool(_ERROR_MARKER.fullmatch(cell.strip()))


def is_failed_reading(cell: str) -> bool:
    """Return whether `cell` is an error marker, or a placeholder such as a dash."""
    return is_error_marker(cell) or bool(_PLACEHOLDER.fullmatch(cell.strip()))


def is_summary_label(cell: str) -> bool:
    """Return whether `cell` names a statistic of the other rows, such as Avg."""
    return bool(_SUMMARY_LABEL.fullmatch(cell.strip()))
