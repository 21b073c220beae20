"""Writing and reading the formats that policies are trained on."""

from worldsim.exporters.export import Export, export_dataset

__all__ = ["Export", "export_dataset"]
