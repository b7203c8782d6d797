"""How the server makes one model of the stations' updates: a Flower strategy, and its arguments."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, JsonValue, model_validator

from common.user_code import named_or_own

DEFAULT = "InformedFedAvg"
SEEDED_NOISE = "seeded_noise"  # an argument of ours: the noise of differential privacy repeats, and so hides nothing
PRIVATE = tuple(
    f"DifferentialPrivacy{side}Side{norm}Clipping" for side in ("Server", "Client") for norm in ("Fixed", "Adaptive")
)
# Flower's strategies, with arguments of ours where Flower's own would make plain FedAvg of it, or wreck the model.
FLOWERS: dict[str, dict[str, float]] = {
    "FedAvg": {},
    "FedProx": {"proximal_mu": 0.01},
    "FedAvgM": {"server_momentum": 0.5},
    "FedAdam": {"eta": 0.01},
    "FedYogi": {},
    "FedAdagrad": {"eta": 0.01},
    "FedMedian": {},
    "FedTrimmedAvg": {"beta": 0.25},
    "Krum": {},
    "MultiKrum": {},
    "Bulyan": {},
    **{name: {} for name in PRIVATE},
}
UNFIT = {
    "QFedAvg": "it needs each station's loss, which stations do not send",
    "FedXgbBagging": "it is for trees",
    "FedXgbCyclic": "it is for trees",
}


class StrategySpec(BaseModel):
    """A name alone, or a table whose other keys are the arguments."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)
    __pydantic_extra__: dict[str, JsonValue]

    name: Annotated[str, named_or_own(DEFAULT, *FLOWERS, *UNFIT)] = DEFAULT

    @property
    def arguments(self) -> dict[str, Any]:
        return FLOWERS.get(self.name, {}) | self.__pydantic_extra__

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, values: Any) -> Any:
        return {"name": values} if isinstance(values, str) else values

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.name in UNFIT:
            raise ValueError(f"{self.name} cannot be used: {UNFIT[self.name]}")
        return self
