"""Ships grammar/ inside the package, with the parser's tables built."""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GrammarHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.mkdtemp()
        # An editable install reads the checkout's grammar, which a copy would shadow and outlive.
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        tables = importlib.import_module("sparse_opt.syntax.tables")
        builder = importlib.import_module("sparse_opt.syntax.table_builder")
        for rules in importlib.import_module("sparse_opt.syntax.all_rules").all_rules():
            grammar = tables.grammar_text(rules)
            path = Path(self.scratch, tables.file_name(grammar))
            tables.save_tables(builder.build_tables(grammar), str(path))
        for path in Path(self.root, "grammar").glob("*.lark"):
            build_data["force_include"][str(path)] = f"sparse_opt/grammar/{path.name}"
        build_data["force_include"][self.scratch] = "sparse_opt/grammar/tables"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.scratch)
