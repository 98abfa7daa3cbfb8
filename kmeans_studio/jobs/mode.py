"""The three modes, each found by name so that its heavy code loads only when it is used."""

from enum import StrEnum
from importlib import import_module
from types import ModuleType
from typing import Any

from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Recipe
from kmeans_studio.limits import MAX_K, MAX_PALETTE, MAX_SEGMENTS


class Mode(StrEnum):
    POINTS = "points"
    COMPRESS = "compress"
    SEGMENT = "segment"

    def module(self, name: str) -> ModuleType:
        """The mode's `settings`, `problem` or `apply`."""
        return import_module(f"kmeans_studio.jobs.{self}.{name}")

    @classmethod
    def of(cls, settings: object) -> "Mode":
        return next(mode for mode in cls if isinstance(settings, mode.module("settings").Settings))

    @property
    def max_k(self) -> int:
        return {"points": MAX_K, "compress": MAX_PALETTE, "segment": MAX_SEGMENTS}[self]

    @property
    def member(self) -> str:
        """What one of the clustered things is called."""
        return "point" if self is Mode.POINTS else "pixel"

    def edits(self, settings: Any) -> object:
        """The settings that are work worth keeping, rather than a slider or two."""
        if self is Mode.COMPRESS:
            return settings.keep, settings.palette
        return settings if self is Mode.POINTS else None

    def default_recipe(self) -> Recipe[Any]:
        settings = self.module("settings")
        return Recipe(settings.DEFAULT_RUN, settings.Settings())

    def prepare(self, source: Source, settings: object) -> Problem[Any, Any]:
        problem: Problem[Any, Any] = self.module("problem").prepare(source, settings)
        return problem
