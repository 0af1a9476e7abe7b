"""How each model family is trained a unit at a time, and how to add your own."""

from rising_select.learners._base import Costs, Fold, Learner, Profile, Sizing
from rising_select.learners._registry import register_learner

__all__ = ["Costs", "Fold", "Learner", "Profile", "Sizing", "register_learner"]
