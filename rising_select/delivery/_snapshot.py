"""The model from the race: as it was on the first fold, at its best unit."""

from rising_select.delivery._base import Delivery, Model


class Snapshot(Delivery):
    name = "snapshot"

    def model_of(self, candidate: int) -> Model:
        race = self.race
        if (earlier := race.earlier_model(Snapshot.name, candidate)) is not None:
            return earlier
        estimator = race.pool.deliver("best_models", race.job(candidate))[0]
        unit = race.best(candidate).unit
        return Model(way=Snapshot.name, candidate=candidate, unit=unit, estimator=estimator)
