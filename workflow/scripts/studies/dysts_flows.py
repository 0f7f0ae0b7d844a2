"""The flows of the dysts package (Gilpin 2021, Apache 2.0), an independently chosen benchmark."""

import sys
from importlib import import_module
from typing import Any
from unittest.mock import Mock

from echolyap import Flow

SAMPLES_PER_PERIOD = 20
TIME_LIMIT = 12.0  # seconds per spectrum
# Only the calibration split may influence the method.
CALIBRATION_FLOWS = """
    BeerRNN Blasius CaTwoPlus CellCycle ChenLee Chua ExcitableCell Finance GuckenheimerHolmes
    Hadley HindmarshRose Hopfield HyperJha HyperLorenz HyperRossler HyperWang HyperYangChen
    IsothermalChemical Laser LiuChen Lorenz LorenzBounded LorenzCoupled LuChenCheng MooreSpiegel
    NuclearQuadrupole PehlivanWei RabinovichFabrikant RayleighBenard Rucklidge Sakarya
    ShimizuMorioka SprottB SprottE SprottF SprottI SprottJ SprottL SprottM SprottP SprottQ
    SprottTorus Thomas WangSun WindmiReduced ZhouChen
""".split()  # noqa: SIM905
TEST_FLOWS = """
    Aizawa Arneodo Bouali BurkeShaw CaTwoPlusQuasiperiodic CellularNeuralNetwork Chen
    CoevolvingPredatorPrey Dadras GenesioTesi GlycolyticOscillation Halvorsen HastingsPowell
    HyperBao HyperCai HyperPang HyperQi HyperXu HyperYan ItikBanksTumor JerkCircuit
    KawczynskiStrizhak Lorenz84 Lorenz96 LorenzStenflo LuChen MultiChua NewtonLiepnik Qi QiChen
    RikitakeDynamo Rossler SaltonSea SanUmSrisuchinwong SprottC SprottD SprottG SprottH
    SprottJerk SprottK SprottN SprottO SprottR SprottS ThomasLabyrinth VallisElNino YuWang
    YuWang2
""".split()  # noqa: SIM905
# Not chaotic, regardless of the exponents that dysts lists.
REGULAR_FLOWS = "CaTwoPlusQuasiperiodic", "KawczynskiStrizhak", "LiuChen"


def _import_dysts_flows() -> Any:
    # dysts imports gluonts only to write data sets, and gluonts would pin an older pandas.
    sys.modules.setdefault("gluonts.dataset.arrow", Mock())
    return import_module("dysts.flows")


def list_flow_names() -> list[str]:
    """Return all flows without delay, including the forced and the conservative ones."""
    module = _import_dysts_flows()
    return sorted(
        name
        for name, value in vars(module).items()
        if isinstance(value, type) and module.DynSys in value.__mro__[1:]
    )


def load_flow(name: str) -> tuple[Flow, float]:
    """Return a flow with the parameters and initial state of dysts, and its sampling step."""
    model = getattr(_import_dysts_flows(), name)()
    return Flow(model.rhs, model.ic), model.period / SAMPLES_PER_PERIOD
