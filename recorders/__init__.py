"""Specs, episodes, datasets and the recorder."""

from worldsim.recorders.dataset import Dataset
from worldsim.recorders.episode import Episode, Origin
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.recorder import Recorder
from worldsim.recorders.spec import Camera, Dimension, Spec

__all__ = ["Camera", "Dataset", "Dimension", "Episode", "Origin", "Recorder", "Spec", "WorldsimError"]
