"""The released dotted paths of components that have moved. Each still names its component."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED_COMPONENTS = {
    f"freshcrawl.{old}": f"freshcrawl.{new}"
    for old, new in {
        "crawl.reporting.feedback.Feedback": "crawl.progress.ProgressExtension",
        "crawl.reporting.logformatter.QuietFormatter": "crawl.progress.QuietLogFormatter",
        "pipelines.gate.UrlPipeline": "pipelines.url.UrlPipeline",
        "pipelines.gate.HashPipeline": "pipelines.hash.HashPipeline",
        "pipelines.gate.SimHashPipeline": "pipelines.simhash.SimHashPipeline",
        "pipelines.gate.CmsPipeline": "pipelines.cms.CmsPipeline",
    }.items()
}


class _OldModuleImporter:
    """Makes an old module when it is imported. Python asks it only if no such file exists."""

    def find_spec(self, name: str, *ignored: object) -> ModuleSpec | None:
        if any(old.startswith(f"{name}.") for old in MOVED_COMPONENTS):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        for old, new in MOVED_COMPONENTS.items():
            old_module, _, old_name = old.rpartition(".")
            if old_module == module.__name__:
                new_module, _, new_name = new.rpartition(".")
                setattr(module, old_name, getattr(import_module(new_module), new_name))


def allow_old_imports() -> None:
    sys.meta_path.append(_OldModuleImporter())
