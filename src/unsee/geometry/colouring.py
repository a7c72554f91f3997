"""Cutting two sets into pieces as a satisfiability problem, and proofs that it has no solution."""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.geometry.certificates import Witness
from unsee.geometry.inputs import Deadline
from unsee.geometry.pieces import Pieces, try_cut

Clause: TypeAlias = tuple[int, ...]

_CONFLICTS_PER_TURN = 2000


@dataclass(frozen=True)
class Formula:
    """Clauses that say "P is cut into at most b pieces and Q into at most c, with no clash".

    A variable puts one row in one piece. A set with unlimited pieces has one variable a row, and
    only clashes that use a single one of its rows count.
    """

    n_p: int
    n_q: int
    b: float
    c: float

    def variables(self) -> tuple[Ints, Ints]:
        """For P and for Q, a table of variables: a row for each point, a column for each piece."""
        p_width, q_width = (
            1 if limit == math.inf else min(int(limit), n)
            for limit, n in [(self.b, self.n_p), (self.c, self.n_q)]
        )
        p_table = 1 + np.arange(self.n_p * p_width).reshape(self.n_p, -1)
        return p_table, 1 + p_table.size + np.arange(self.n_q * q_width).reshape(self.n_q, -1)

    def axioms(self) -> list[Clause]:
        """Each row has a piece. With pieces numbered as they appear, row r's is at most r."""
        return [
            tuple(choices[: row + 1])
            for table in self.variables()
            for row, choices in enumerate(table.tolist())
        ]

    def forbid(self, clash: Witness) -> list[Clause]:
        """The clash's rows of P do not share a piece, or else its rows of Q do not."""
        p_table, q_table = self.variables()
        sides = (-p_table[clash.p_rows].T).tolist(), (-q_table[clash.q_rows].T).tolist()
        return [(*p_side, *q_side) for p_side, q_side in itertools.product(*sides)]

    def admits(self, clash: Witness) -> bool:
        sides = [(self.b, clash.p_rows), (self.c, clash.q_rows)]
        return all(limit < math.inf or len(rows) == 1 for limit, rows in sides)

    def decode(self, model: list[int]) -> tuple[Ints | None, Ints | None]:
        p_pieces, q_pieces = (
            None if limit == math.inf else np.isin(table, model).argmax(axis=1)
            for limit, table in zip((self.b, self.c), self.variables(), strict=True)
        )
        return p_pieces, q_pieces


@dataclass(frozen=True)
class Refutation:
    """A proof that P cannot be cut into b pieces and Q into c: every cut has one of `clashes`.

    `lemmas` are the steps from the clauses of `Formula` to a contradiction. Each follows from
    what precedes it by unit propagation alone.
    """

    b: float
    c: float
    clashes: tuple[Witness, ...]
    lemmas: tuple[Clause, ...]

    def verify(self, P: Floats, Q: Floats) -> bool:
        """Whether the clashes are real, and the lemmas follow from them."""
        formula = Formula(len(P), len(Q), self.b, self.c)
        if not all(formula.admits(clash) and clash.verify(P, Q) for clash in self.clashes):
            return False
        checker = _Propagator()
        for clause in itertools.chain(formula.axioms(), *map(formula.forbid, self.clashes)):
            checker.add(clause)
        for lemma in (*self.lemmas, ()):
            if not checker.implies(lemma):
                return False
            checker.add(lemma)
        return True


def colour(
    P: Floats, Q: Floats, b: float, c: float, deadline: Deadline
) -> Iterator[Pieces | Refutation | None]:
    """Yield None after each turn of the search, and at last its result.

    A SAT solver proposes cuts, and each clash in a proposal becomes clauses that rule it out.
    """
    from pysat.solvers import Glucose4

    formula = Formula(len(P), len(Q), b, c)
    clashes: list[Witness] = []
    with Glucose4(bootstrap_with=formula.axioms(), with_proof=True) as solver:
        while True:
            solver.conf_budget(_CONFLICTS_PER_TURN)
            is_satisfiable = solver.solve_limited()
            if is_satisfiable is False:
                # In the solver's log, a line ends with 0, and starts with d if it drops a clause.
                lines = (line.split() for line in solver.get_proof() if not line.startswith("d"))
                lemmas = tuple(tuple(map(int, line[:-1])) for line in lines)
                yield Refutation(b, c, tuple(clashes), lemmas)
                return
            if is_satisfiable:
                attempt = try_cut(P, Q, *formula.decode(solver.get_model()), deadline)
                if attempt.pieces is not None:
                    yield attempt.pieces
                    return
                clashes += attempt.clashes
                for clash in attempt.clashes:
                    solver.append_formula(formula.forbid(clash))
            yield None


class _Propagator:
    """Unit propagation. A clause is looked at only when one of its first two literals fails."""

    def __init__(self) -> None:
        self._units: list[int] = []
        self._watching: defaultdict[int, list[list[int]]] = defaultdict(list)

    def add(self, clause: Clause) -> None:
        literals = list(dict.fromkeys(clause))
        if len(literals) == 1:
            self._units += literals
        else:
            for literal in literals[:2]:
                self._watching[literal].append(literals)

    def implies(self, lemma: Clause) -> bool:
        """Whether denying the lemma leads to a conflict."""
        pending = deque([-literal for literal in lemma] + self._units)
        true: set[int] = set()
        while pending:
            literal = pending.popleft()
            if -literal in true:
                return True
            if literal not in true:
                true.add(literal)
                pending += self._forced_without(-literal, true)
        return False

    def _forced_without(self, failed: int, true: set[int]) -> list[int]:
        forced = []
        for clause in self._watching.pop(failed, []):
            if clause[0] == failed:
                clause[:2] = clause[1], failed
            if clause[0] not in true:
                spare = next((k for k in range(2, len(clause)) if -clause[k] not in true), None)
                if spare is None:
                    forced.append(clause[0])
                else:
                    clause[1], clause[spare] = clause[spare], failed
            self._watching[clause[1]].append(clause)
        return forced
