"""What can be shown: each kind of result gives its page, the sections that have charts, and a notebook's summary."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from fewfit.report.page import Page, Part, Section

Topics = dict[str, Callable[[], Section | None]]


class Subject(ABC):
    @property
    @abstractmethod
    def topics(self) -> Topics:
        """The makers of the sections that have charts. One gives None where there is nothing to draw yet."""

    @abstractmethod
    def page(self) -> Page: ...

    @abstractmethod
    def summary(self) -> list[Part]:
        """Cheap enough to show whenever a notebook's cell ends in the result."""

    def sections(self, *more: Section | None) -> list[Section]:
        return [section for section in (*(make() for make in self.topics.values()), *more) if section]
