"""The `layout` option: how the cells of a table make up frames."""

from dataclasses import dataclass
from math import pi
from typing import Self

from eitflow.runtime.errors import InputError

ARRANGEMENTS = ("rows", "columns", "blocks", "halves", "row-pairs")
RADIANS_PER_UNIT = {"deg": pi / 180, "rad": 1.0}
_ROLES = ("re", "im", "mag", "deg", "rad", "skip")


@dataclass(frozen=True)
class TableLayout:
    arrangement: str
    roles: tuple[str, ...] = ()
    """What consecutive cells contain, repeated; for `halves` and `row-pairs`, the two parts."""

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Parse `ARRANGEMENT[:ROLE,...]`, such as `columns:re,im`."""
        arrangement, _, role_list = text.lower().replace(" ", "").partition(":")
        roles = tuple(role_list.split(",")) if role_list else ()
        if arrangement not in ARRANGEMENTS or not set(roles) <= set(_ROLES):
            raise InputError(
                f"`layout` is {text[:64]!r}; give one of {', '.join(ARRANGEMENTS)}, optionally "
                f"followed by a colon and a list of {', '.join(_ROLES)}, such as columns:re,im"
            )
        layout = cls(arrangement, roles)
        layout._check_roles()
        return layout

    def _check_roles(self) -> None:
        values, phases = self.select_parts(list(range(len(self.roles))))
        is_polar = bool(phases) and "re" not in self.roles and len(phases) == len(values)
        if self.roles and (not values or (phases and not is_polar)):
            raise InputError("`layout` needs the role re, or mag, or a mag for each deg or rad")
        if {"deg", "rad"} <= set(self.roles):
            raise InputError("`layout` has phases in both deg and rad; use one unit")
        if self.arrangement in ("halves", "row-pairs") and len(self.roles) != 2:
            raise InputError(f"`layout` {self.arrangement} needs two roles, such as re,im")

    @property
    def phase_scale(self) -> float:
        """Radians per unit of the phases."""
        return RADIANS_PER_UNIT["deg" if "deg" in self.roles else "rad"]

    def select_parts(self, indices: list[int]) -> tuple[list[int], list[int]]:
        """Return those of `indices` that have real parts or magnitudes, and those with phases."""
        repeat_count, remainder = divmod(len(indices), len(self.roles) or 1)
        if remainder:
            raise InputError(
                f"the table has {len(indices)} columns, "
                f"which is not a multiple of the {len(self.roles)} roles in `layout`"
            )
        roles = list(self.roles) * repeat_count
        if self.arrangement == "halves":
            roles = [role for role in self.roles for _ in range(repeat_count)]
        pairs = list(zip(indices, roles, strict=True))
        values = [index for index, role in pairs if role in ("re", "mag")]
        return values, [index for index, role in pairs if role in RADIANS_PER_UNIT]
