"""Compiles the service's messages into the package. A source distribution carries their schemas."""

from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Messages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        schemas = root / "proto" if (root / "proto").is_dir() else root.parents[1] / "proto"
        if self.target_name == "sdist":
            build_data["force_include"][str(schemas / "graphcost")] = "proto/graphcost"
            return
        files = map(str, sorted(schemas.glob("graphcost/v1/*.proto")))
        includes = [f"-I{schemas}", f"-I{Path(protoc.__file__).with_name('_proto')}"]
        if protoc.main(["", *includes, f"--python_out={root}", f"--pyi_out={root}", *files]):
            raise RuntimeError(f"protoc cannot compile the schemas in {schemas}")
