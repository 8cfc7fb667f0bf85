"""The sweep finds what is planted, and the docs show what it recorded."""

import dataclasses

import numpy as np
import pytest

from tools.references import CASES, Case
from tools.sweep import exhaustive, report
from tools.sweep.results import kernels, load
from xact.dtypes import FLOAT32


def binade_of(x):
    return int(np.float32(x).view(np.uint32)) >> 23 & 255


def with_fault(label, at, wrong):
    class Faulty(Case):
        record = CASES[label].record

        def call(self, x, **options):
            y = super().call(x, **options)
            hit = x.view(np.uint32) == at.view(np.uint32)
            y[hit] = wrong(y[hit])
            return y

    return Faulty(*(getattr(CASES[label], field.name) for field in dataclasses.fields(Case)))


def three_steps(y):
    return (y.view(np.uint32) + 3).view(FLOAT32)


@pytest.mark.parametrize(
    ("label", "at", "wrong"),
    [
        ("exp", 1.2345678, three_steps),
        ("exp", -3.7654321e-20, three_steps),
        ("exp", -1.2345678e20, np.negative),  # the sign of a zero
        ("exp", 1.2345678e20, lambda y: np.finfo(FLOAT32).max),
        ("exp", 5.4321098, lambda y: np.nan),
        ("log", -5.4321098, lambda y: -np.inf),
        ("log", 1.2345e-41, three_steps),
        ("sin", -1.2345678e5, three_steps),  # too wavy to be screened, and mirrored
        ("relu", -1.2345678, lambda y: 1e-44),
        ("floor", 5000000.5, lambda y: 5000000.5),
    ],
)
def test_one_wrong_result_in_a_binade_is_found(label, at, wrong):
    at = np.float32(at)
    start = CASES[label].bound(FLOAT32) * 0.9, np.float32(0)
    error, x = exhaustive.worst_of_binade(with_fault(label, at, wrong), binade_of(at), start)
    assert x == at
    assert error > CASES[label].bound(FLOAT32)


def test_screening_finds_the_worst_that_plain_evaluation_does():
    case, binade = CASES["gelu"], binade_of(5)
    error, _ = exhaustive.worst_of_binade(case, binade, (-1.0, np.float32(0)))
    sizes = np.arange(binade << 23, binade + 1 << 23, dtype=np.uint32).view(FLOAT32).reshape(256, -1)
    plain = max(case.errors(x).max() for row in sizes for x in (row, -row))
    assert error <= plain <= error + 2 * exhaustive.SLACK


def test_fingerprint_tells_kernels_apart_and_is_repeatable():
    prints = [kernel.fingerprint for label in ("gelu", "silu") for kernel in kernels(CASES[label])]
    assert len(set(prints)) == len(prints)
    assert prints[:8] == [kernel.fingerprint for kernel in kernels(CASES["gelu"])]


def test_docs_show_the_recorded_results():
    assert report.PAGE.read_text() == report.page(load()), "run python -m tools.sweep --docs"
