"""TAJO_SEEDS=1000 runs that many seeds. TAJO_SEED=17 replays one."""

import os

import pytest

from tajo_dagster_tests.proof.simulation import Simulation

ONE = os.environ.get("TAJO_SEED")
SEEDS = [int(ONE)] if ONE else range(int(os.environ.get("TAJO_SEEDS", "3")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.usefixtures("small_scale")
def test_weeks_of_a_busy_shop_break_no_promise(tajo, on_call, seed):
    try:
        Simulation(tajo, seed).live(on_call)
    except Exception as error:
        error.add_note(f"Replay it with: TAJO_SEED={seed} make soak")
        raise
