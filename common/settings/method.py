"""How stations learn. A method is a set of these settings: there is one vote and one training loop."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from common.settings.strict import Strict
from common.user_code import is_reference, named_or_own

Method = Literal["tuned", "paper", "fixmatch"]
Share = Annotated[float, Field(ge=0, le=1)]
OutlierShare = Annotated[float, Field(ge=0, le=0.5)]
Optimizer = Literal["muon", "adamw", "sgd"]
Stage = Literal["conv1", "bn1", "layer1", "layer2", "layer3", "layer4"]


class Vote(Strict):
    """Which unlabelled snapshots get a pseudo-label."""

    rule: Annotated[str, named_or_own("unanimous", "uncertainty", "off")] = "unanimous"
    from_round: PositiveInt = 1
    limit: NonNegativeInt = 2000  # snapshots voted on in a round, drawn afresh; 0 is all
    gamma: Share = 0.9
    guarded: bool = True
    passes: bool = True  # Where snapshots have an order, the vote is on whole passes.
    dropout_passes: NonNegativeInt = 0
    negative: bool = False
    tau_p: Share = 0.7
    kappa_p: Share = 0.05
    tau_n: Share = 0.05
    kappa_n: Share = 0.005

    @property
    def own(self) -> bool:
        """The user's rule alone decides: no guard and no pass overrules it."""
        return is_reference(self.rule)


class Training(Strict):
    """One member's training at one station. It lasts `steps`, unless `epochs` is set."""

    optimizer: Optimizer = "muon"
    learning_rate: PositiveFloat = 6e-3
    cooling: NonNegativeFloat = 0.5  # The rate of round r is `learning_rate / min(r, 16) ** cooling`.
    weight_decay: NonNegativeFloat = 0.01
    batch: Annotated[int, Field(ge=2, le=4096)] = 16
    steps: PositiveInt = 20
    epochs: NonNegativeInt = 0
    first_epochs: NonNegativeInt = 0  # in round 1, where it differs
    balanced: bool = True
    augment: bool = True
    inject: bool = True
    transplant: bool = True
    harmless: bool = True
    odd_share: OutlierShare = 0.015  # of a batch: made jammers of no class, to train `unknown`
    blind_share: Share = 0.2  # of examples shown as if their receiver's floor were not known
    frozen: tuple[Stage, ...] = ("layer4",)
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0
    consistency: NonNegativeInt = 0  # FixMatch: unlabelled snapshots for each labelled one in a batch
    proximal_mu: NonNegativeFloat = 0  # FedProx: the loss gains mu / 2 times the squared distance from the start
    clipping_norm: NonNegativeFloat = 0  # the largest norm of the change to all members together; 0 is no limit
    fixed_statistics: bool = False  # BatchNorm keeps the means and variances that it has.


class Pretraining(Training):
    width: Annotated[float, Field(ge=1 / 16, le=2)] = 0.25  # at most; the members are widened afterwards
    learning_rate: PositiveFloat = 12e-3
    weight_decay: NonNegativeFloat = 0.05
    batch: Annotated[int, Field(ge=2, le=4096)] = 32
    steps: PositiveInt = 1000
    balanced: bool = False
    transplant: bool = False
    odd_share: OutlierShare = 0.08
    blind_share: Share = 0.3
    frozen: tuple[Stage, ...] = ()


class LabelsOnly(Training):
    """The baseline that fine-tunes on a station's labels and nothing more."""

    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 2e-3
    steps: PositiveInt = 40
    odd_share: OutlierShare = 0
    inject: bool = False
    transplant: bool = False
    harmless: bool = False


class Averaging(Strict):
    weights: Literal["informed", "equal", "examples"] = "informed"
    indoor: bool = False  # Indoor stations go on training after pre-training.


class Alarm(Strict):
    budget: Share = 0.005  # of clean snapshots; 1 leaves the threshold at one half


_PLAIN = {"inject": False, "transplant": False, "harmless": False, "odd_share": 0, "blind_share": 0}
_NO_GATE = {"models": False, "labels": False}
METHODS: dict[Method, dict[str, dict[str, Any]]] = {
    "tuned": {},
    "paper": {
        "vote": {"from_round": 2, "limit": 0, "guarded": False, "passes": False},
        "training": _PLAIN
        | {"optimizer": "sgd", "learning_rate": 0.01, "weight_decay": 5e-4, "batch": 64, "cooling": 0}
        | {"first_epochs": 100, "epochs": 20}
        | {"balanced": False, "augment": False, "frozen": ()},
        "averaging": {"weights": "examples"},
        "alarm": {"budget": 1},
        "link": {"bits": 32},
        "gate": _NO_GATE,
    },
    "fixmatch": {
        "vote": {"rule": "off", "gamma": 0.95},
        "training": _PLAIN | {"consistency": 3, "learning_rate": 4e-3},
        "gate": _NO_GATE,
    },
}
