"""Writing and reading the formats that policies are trained on."""

from worldsim.exporters.export import Export, export_dataset
from worldsim.exporters.importing import Import, import_dataset

__all__ = ["Export", "Import", "export_dataset", "import_dataset"]
