"""What stands between a mistake at one station and the model of all."""

from common.settings.strict import Strict


class Gate(Strict):
    models: bool = True  # Stations compare every new model with the one before, and a worse one is held back.
    labels: bool = True  # A label that the ensemble firmly contradicts is not trained on until it is confirmed.
