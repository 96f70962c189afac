"""Ships grammar/ inside the package."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GrammarHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install reads the checkout's grammar, which a copy would shadow and outlive.
        if version != "editable":
            build_data["force_include"]["grammar"] = "sparse_opt/grammar"
