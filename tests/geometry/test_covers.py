import itertools
import math
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from geometry.oracles import brute_force_cover, cases, lp_separable, size
from hypothesis import given, settings
from hypothesis import strategies as st

from unsee.geometry import cover, cover_one_side, lemma_9_points, splitting_line
from unsee.geometry.propagation import refutes

OUTER = np.array([(31, 7), (16, 15), (39, 39), (6, 24), (11, 9), (29, 6)])
INNER = np.array([(31, 11), (16, 10), (17, 17)])


def without_each_point(P, Q):
    yield from ((np.delete(P, row, axis=0), Q) for row in range(len(P)))
    yield from ((P, np.delete(Q, row, axis=0)) for row in range(len(Q)))


@pytest.mark.parametrize(
    ("b", "c"), [(1, 1), (1, 2), (3, 1), (2, 2), (1, math.inf), (2, math.inf), (math.inf, math.inf)]
)
@settings(max_examples=30)
@given(cases(max_points=4, max_width=2))
def test_cover_agrees_with_brute_force(b, c, case):
    result = cover(*case.awkward, b, c)
    assert result.verdict == ("yes" if brute_force_cover(*case.plain, b, c) else "no")
    assert result.verify(*case.awkward)


@pytest.mark.parametrize(("b", "c"), [(1, 2), (2, 2), (2, 3), (2, math.inf)])
@pytest.mark.parametrize("n", range(2, 9))
def test_alternating_points_on_a_line_need_a_piece_each(n, b, c):
    P, Q = np.arange(0, n, 2)[:, None], np.arange(1, n, 2)[:, None]
    result = cover(P, Q, b, c)
    assert result.verdict == ("yes" if len(Q) <= b and len(P) <= c else "no")
    assert result.verify(P, Q)


@pytest.mark.parametrize("n", [5, 7, 9, 11, 15])
def test_lemma_9_is_inseparable_until_any_point_goes(n):
    P, Q = lemma_9_points(n).split()
    result = cover(P, Q, 1, 2)
    assert result.verdict == "no"
    assert result.verify(P, Q)
    for sets in without_each_point(P, Q):
        result = cover(*sets, 1, 2)
        assert result.verdict == "yes"
        assert result.verify(*sets)


@pytest.mark.parametrize("n", [7, 9])
def test_erratum_lemma_9_is_not_minimal_with_the_printed_radius(n):
    P, Q = lemma_9_points(n).split()
    Q *= (np.sin(np.pi / n) + 0.001) / np.linalg.norm(Q[0])
    assert any(cover(*sets, 1, 2).verdict == "no" for sets in without_each_point(P, Q))


@pytest.mark.parametrize(("d", "seed"), list(itertools.product([1, 2, 4], range(3))))
def test_lemma_10_has_a_witness_of_2d_plus_2_points(d, seed):
    P, Q = np.random.default_rng(seed).normal(size=(2, 60, d))
    result = cover_one_side(P, Q)
    assert size(result.witness) <= 2 * d + 2
    assert result.verify(P, Q)
    assert not brute_force_cover(P[result.witness.p_rows], Q[result.witness.q_rows], 1, math.inf)


def test_a_ball_in_a_shell_is_one_to_many_separable_with_few_pieces():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    radii = np.linalg.norm(X, axis=1)
    shell, ball = X[radii > 1.2], X[radii < 1]
    result = cover_one_side(shell, ball)
    assert result.verify(shell, ball)
    assert result.pieces.counts[0] < 30
    assert result.pieces.counts[1] == 1


def test_erratum_two_hulls_may_overlap_where_no_line_splits():
    assert splitting_line(OUTER, INNER) is None
    working = [
        cut
        for cut in map(np.array, itertools.product([False, True], repeat=6))
        if 0 < cut.sum() < 6
        and all(lp_separable(OUTER[half], q[None]) for half in (cut, ~cut) for q in INNER)
    ]
    assert working
    assert not any(lp_separable(OUTER[cut], OUTER[~cut]) for cut in working)


def test_erratum_a_line_that_only_touches_a_triangle_does_not_count():
    # The x axis meets every triangle that holds a point of Q, yet neither half can take its row.
    P = np.array([[0, 0], [-2, 4], [2, 4], [-2, -4], [2, -4]])
    Q = np.array([[0, 3], [0, -3]])
    for half in (P[P[:, 1] >= 0], P[P[:, 1] <= 0]):
        assert not all(lp_separable(half, q[None]) for q in Q)
    pieces = splitting_line(P, Q)
    assert pieces.verify(P, Q)
    assert pieces.p_pieces[1] != pieces.p_pieces[2] or pieces.p_pieces[3] != pieces.p_pieces[4]


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_splitting_line_agrees_with_brute_force(seed):
    random = np.random.default_rng(seed)
    P, Q = 2 * random.integers(0, 5, (5, 2)), random.integers(1, 8, (4, 2))
    cuts = (np.array((True, *cut)) for cut in itertools.product([False, True], repeat=4))
    expected = any(
        (cut.all() or lp_separable(P[cut], P[~cut]))
        and all(lp_separable(P[half], q[None]) for half in (cut, ~cut) if half.any() for q in Q)
        for cut in cuts
    )
    pieces = splitting_line(P, Q)
    assert (pieces is not None) == expected
    assert pieces is None or pieces.verify(P, Q)


@pytest.mark.parametrize(("b", "c"), [(2, 2), (1, math.inf)])
def test_no_time_gives_unknown(b, c):
    result = cover(OUTER, INNER, b, c, time_limit=0)
    assert result.verdict == "unknown"
    assert not result.verify(OUTER, INNER)


def test_false_certificates_fail():
    P, Q = lemma_9_points(7).split()
    no, yes = cover(P, Q, 1, 2), cover(P, Q, 1, 3)
    assert yes.verify(P, Q)
    assert not replace(yes, c=2).verify(P, Q)
    assert not replace(yes.pieces, p_pieces=np.zeros(7, int)).verify(P, Q)
    assert not replace(no, refutations=no.refutations[:1]).verify(P, Q)
    assert not no.verify(P, Q / 2)
    for proof in no.refutations:
        assert not replace(proof, clashes=proof.clashes[:-1]).verify(P, Q)
    assert not replace(no.refutations[1], b=math.inf).verify(P, Q)


def test_a_refutation_needs_its_proof():
    P, Q = np.random.default_rng(0).normal(size=(2, 20, 2))
    (refutation,) = cover(P, Q, 2, 2).refutations
    assert refutation.verify(P, Q)
    assert not replace(refutation, proof=("0",)).verify(P, Q)


@settings(max_examples=100)
@given(st.integers(0, 2**32))
def test_the_proof_checker_accepts_exactly_the_unsatisfiable(seed):
    random = np.random.default_rng(seed)
    clauses = (random.integers(1, 5, (14, 3)) * random.choice([-1, 1], (14, 3))).tolist()
    signed = [(-variable, variable) for variable in range(1, 5)]
    is_satisfiable = any(
        all(set(model) & set(clause) for clause in clauses) for model in itertools.product(*signed)
    )
    every_case = [
        (*case, 0) for depth in (4, 3, 2, 1) for case in itertools.product(*signed[:depth])
    ]
    proof = [" ".join(map(str, line)) for line in every_case]
    assert refutes(proof, clauses) == (not is_satisfiable)


PIGEONHOLE = """
import signal
from pysat.examples.genhard import PHP
from unsee.geometry.colouring import Formula, colour
signal.signal(signal.SIGINT, signal.default_int_handler)
Formula.axioms = lambda _: PHP(12).clauses
for turn, _ in enumerate(colour([], [], 1, 1, None)):
    if not turn:
        print(flush=True)
"""


def test_ctrl_c_inside_the_sat_solver():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PIGEONHOLE], text=True, **pipes) as search:
        search.stdout.readline()
        time.sleep(0.1)
        search.send_signal(signal.SIGINT)
        assert search.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
