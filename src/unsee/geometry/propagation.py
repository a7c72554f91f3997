"""Checks a SAT solver's proof that clauses contradict each other, with no search of its own."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import TypeAlias

Clause: TypeAlias = tuple[int, ...]
"""Literals of which one must hold. The literal −v denies the variable v."""


def refutes(proof: Iterable[str], clauses: Iterable[Clause]) -> bool:
    """Whether a DRUP proof leads from `clauses` to a contradiction.

    A line such as "1 -2 0" adds a clause, whose denial must lead to a conflict by unit propagation
    alone. A line that starts with "d" drops a clause, which only saves time.
    """
    known = _Clauses()
    for clause in clauses:
        known.add(clause)
    for line in proof:
        clause = tuple(map(int, line.removeprefix("d").split()[:-1]))
        if line.startswith("d"):
            known.drop(clause)
        elif known.implies(clause):
            known.add(clause)
        else:
            return False
    return known.implies(())


class _Clauses:
    """A clause is watched at its first two literals, and looked at only when one of them fails."""

    def __init__(self) -> None:
        self._facts: set[int] | None = set()  # None once the clauses contradict each other.
        self._copies: defaultdict[frozenset[int], list[list[int]]] = defaultdict(list)
        self._watching: defaultdict[int, list[list[int]]] = defaultdict(list)

    def add(self, clause: Clause) -> None:
        if self._facts is None:
            return
        literals = [literal for literal in set(clause) if -literal not in self._facts]
        if len(literals) < 2:
            self._facts = self._consequences(literals) if literals else None
            return
        self._copies[frozenset(clause)].append(literals)
        for literal in literals[:2]:
            self._watching[literal].append(literals)

    def drop(self, clause: Clause) -> None:
        if copies := self._copies.get(frozenset(clause)):
            copies.pop().clear()

    def implies(self, clause: Clause) -> bool:
        return self._consequences([-literal for literal in clause]) is None

    def _consequences(self, assumed: list[int]) -> set[int] | None:
        """All that unit propagation derives from the facts and `assumed`, or None on a conflict."""
        if self._facts is None:
            return None
        true = self._facts.union(assumed)
        if any(-literal in true for literal in assumed):
            return None
        pending = deque(assumed)
        while pending:
            for literal in self._forced(-pending.popleft(), true):
                if -literal in true:
                    return None
                if literal not in true:
                    true.add(literal)
                    pending.append(literal)
        return true

    def _forced(self, failed: int, true: set[int]) -> list[int]:
        """The literals of the clauses that have become unit, now that `failed` is false."""
        forced = []
        for clause in filter(None, self._watching.pop(failed, [])):
            if clause[0] == failed:
                clause[0], clause[1] = clause[1], failed
            if clause[0] not in true:
                for position in range(2, len(clause)):
                    if -clause[position] not in true:
                        clause[1], clause[position] = clause[position], failed
                        break
                else:
                    forced.append(clause[0])
            self._watching[clause[1]].append(clause)
        return forced
